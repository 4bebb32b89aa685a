"""`equal` is earned: wherever a change lies, and whatever goes wrong on the way."""

from copy import deepcopy
from importlib import import_module

import numpy as np
import pytest
from onnx import helper

from benchmarks.node_mutants.mutants import inside_a_large_model
from onnx_conformance import compare, oracle
from onnx_conformance.oracle.execution.crashes import RunFailed
from onnx_conformance.oracle.pipeline import answer
from onnx_conformance.protos.names import rename_tensors
from tests.oracle import samples
from tests.oracle.building import model, weights

VECTOR = "(float[6] x) => (float[6] y)"


def inner_graph(proto, suffix):
    graph = helper.make_graph(proto.graph.node, "body", [], proto.graph.output)
    graph.initializer.extend(proto.graph.initializer)
    own = [name for node in graph.node for name in node.output]
    rename_tensors(
        graph, {it: it + suffix for it in (*own, *(it.name for it in graph.initializer))}
    )
    return graph


def around(proto, node, *inputs):
    whole = deepcopy(proto)
    del whole.graph.node[:], whole.graph.initializer[:]
    whole.graph.node.append(node)
    whole.graph.input.extend(helper.make_tensor_value_info(name, kind, []) for name, kind in inputs)
    return whole


def in_a_branch(proto, original):
    arms = {"then_branch": inner_graph(original, "_t"), "else_branch": inner_graph(proto, "_e")}
    return around(proto, helper.make_node("If", ["go"], ["y"], **arms), ("go", 9))


def in_a_loop(proto, _):
    body = inner_graph(proto, "_b")
    body.input.extend(helper.make_tensor_value_info(*it, []) for it in (("turn", 7), ("go", 9)))
    body.node.append(helper.make_node("Identity", ["go"], ["on"]))
    body.output.insert(0, helper.make_tensor_value_info("on", 9, []))
    whole = around(proto, helper.make_node("Loop", ["turns", ""], ["y"], body=body))
    whole.graph.initializer.append(helper.make_tensor("turns", 7, [], [2]))
    whole.graph.output[0].type.tensor_type.ClearField("shape")
    return whole


def in_a_function(proto, _):
    graph, names = proto.graph, [it.name for it in proto.graph.input]
    nodes = [helper.make_node("Constant", [], [it.name], value=it) for it in graph.initializer]
    whole = around(proto, helper.make_node("F", names, ["y"], domain="local"))
    function = helper.make_function(
        "local", "F", names, ["y"], [*nodes, *graph.node], whole.opset_import
    )
    whole.functions.append(function)
    whole.opset_import.add(domain="local", version=1)
    return whole


PLACES = {
    "branch": in_a_branch,
    "loop": in_a_loop,
    "function": in_a_function,
    "large_model": lambda proto, _: inside_a_large_model(proto),
}
HARD_PAIRS = (
    "ceil_mode_dropped gather_as_slice hard_sigmoid_as_line i32_cast_sunk ln_eps_bias "
    "masked_row_bool positions_bf16 reshape_zero_fused resize_nearest_mode round_half "
    "scatter_add_into_zeros slice_after_upsample square_in_half str_regex_cse tfidf_skip"
)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("name", HARD_PAIRS.split())
def test_a_fault_is_found_wherever_it_lies(name, place):
    before, after = samples.models(name)
    verdict = compare(PLACES[place](before, before), PLACES[place](after, before))
    assert verdict.is_fault and verdict.inputs is not None, verdict.message


@pytest.mark.parametrize("nodes", [1, 200, 2000])
def test_a_guarded_fault_is_found_however_large_the_rest_is(nodes):
    text = """(float a, float b, float[6] x) => (float[6] y) { p = Greater(a, high) q = Less(b, low)
        c = And(p, q) t = %s(x) y = Where(c, t, x) }"""
    models = (model(text % it, high=5000.0, low=-7000.0) for it in ("Neg", "Abs"))
    verdict = compare(*(inside_a_large_model(it, nodes) for it in models))
    assert verdict == "values"
    assert verdict.inputs["a fed"] > 5000 and verdict.inputs["b fed"] < -7000


def test_a_condition_that_no_search_meets_is_never_equal():
    text = """(int64[2] x) => (int64[2] y) { m = Mul(x, big) h = Mod(m, prime) c = Equal(h, k)
        y = Where(c, %s, x) }"""
    constants = {"big": 1_000_003, "prime": 999_983, "k": 123_457, "zero": 0}
    assert not compare(*(model(text % it, **constants) for it in ("zero", "x")))


@pytest.mark.parametrize(
    ("before", "after", "account"),
    [
        ("y = Add(x, x)", "y = Sum(x, x)", "free_inputs"),
        ("r = Relu(x) y = Abs(r)", "y = Relu(x)", "range"),
        ("f = Floor(x) y = Ceil(f)", "y = Floor(x)", "grown_backward"),
        ("n = Neg(x) y = Abs(n)", "n = Abs(x) y = Abs(n)", "grown_forward"),
    ],
)
def test_equal_says_how_a_change_was_accounted_for(before, after, account):
    verdict = compare(*(model(f"{VECTOR} {{ {it} }}") for it in (before, after)))
    assert verdict == "equal", verdict.message
    assert [it["accounted_for_by"] for it in verdict.evidence["regions"]] == [account]


def test_folded_constants_and_merged_twins_are_equal_by_construction():
    before = model(f"{VECTOR} {{ k = Add(c, c) a = Mul(x, k) b = Mul(x, k) y = Sub(a, b) }}", c=1.5)
    after = model(f"{VECTOR} {{ a = Mul(x, k) y = Sub(a, a) }}", k=3.0)
    assert compare(before, after).detail.endswith("no region changed")


def test_an_attribute_of_an_unknown_operator_is_presumed_to_matter():
    text = """(string[3] x) => (int64[3] y) { y = ai.onnx.ml.CategoryMapper
        <cats_strings = ["a", "b"], cats_int64s = [4, 5], default_string = "%s">(x) }"""
    models = [model(text % it) for it in ("this", "that")]
    for it in models:
        it.opset_import.add(domain="ai.onnx.ml", version=3)
    verdict = compare(*models)
    assert verdict == "undecided" and "attribute default_string" in verdict.detail


def test_weights_that_no_output_shows_are_not_equal():
    text = "(float[2,6] x) => (int64[2,1] y) { p = MatMul(x, w) y = ArgMax<axis = 1>(p) }"
    other = weights(6, 3) * [1, 1, 1.00001]
    assert not compare(model(text, w=weights(6, 3)), model(text, w=other))


STAGES = [
    "pipeline.readings",
    "inputs.ordinary.first_trial",
    "inputs.probes.confined",
    "inputs.search.goals_of",
    "inputs.search.directed_samples",
    "inputs.intervals.Intervals.of",
    "inputs.dry_run.DryRun._apply",
    "regions.numbering.Numbering.assign",
    "regions.proposals.Proposer.__call__",
    "regions.space.runners_of",
    "regions.testing.discrepancies",
    "regions.branches.Branches.never_runs",
    "execution.interpreter.Interpreter._start",
    "comparison.differences",
    "comparison.mismatches",
    "regions.wording.summary",
]


@pytest.mark.parametrize("error", [KeyError, RunFailed, MemoryError, RecursionError])
@pytest.mark.parametrize("stage", STAGES)
def test_a_failure_at_any_stage_is_undecided(stage, error, monkeypatch):
    head = "(float[N,6] x, int64[1] i) => (float[?,6] y)"
    tail = "c = Greater(p, k) w = Where(c, p, x) y = Gather(w, i)"
    before = model(
        f"{head} {{ r = Relu(x) m = MatMul(r, a) p = Mul(m, k) {tail} }}", a=weights(6, 6), k=0.3
    )
    after = model(
        f"{head} {{ r = Relu(x) p = MatMul(r, a) {tail.replace('Greater(p, k)', 'Less(k, p)')} }}",
        a=weights(6, 6) * 0.3,
        k=0.3,
    )
    monkeypatch.setattr(oracle, "ask", answer)  # In this process, which has the failure.
    calls = []

    def failing(*_, **__):
        calls.append(stage)
        raise error("injected")

    *path, name = stage.split(".")
    owner = path.pop() if path[-1][0].isupper() else None
    home = import_module(".".join(["onnx_conformance.oracle", *path]))
    with np.errstate(all="ignore"):
        assert compare(before, after) == "equal"
        monkeypatch.setattr(getattr(home, owner) if owner else home, name, failing)
        verdict = compare(before, after)
    assert calls and verdict == "undecided", verdict.message


def test_a_region_that_holds_a_scan_is_tested_alone():
    text = "(float[2] s, float[3,2] x) => (float[2] y) { a = Sin(x)  b = Cos(s)  %s }"
    scan = "y = Scan<num_scan_inputs = 1, body = g (v, r) => (w) { w = Add(v, r) }>(b, a)"
    summed = "t = ReduceSum<keepdims = 0>(a, first)  y = Add(b, t)"
    verdict = compare(model(text % scan), model(text % summed, first=[0]))
    assert verdict == "equal", verdict.message
