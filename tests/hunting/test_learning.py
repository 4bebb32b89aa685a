"""The scheduler and one explorer, in this process."""

from dataclasses import replace
from math import inf
from random import Random

import onnx
import pytest

from onnx_conformance import UsageError
from onnx_conformance.cases import Case, model
from onnx_conformance.hunting.explorer import Explorer
from onnx_conformance.hunting.plan import Hunt, OptimizerFacts
from onnx_conformance.hunting.recipes import Builder
from onnx_conformance.hunting.scheduler import Scheduler
from onnx_conformance.hunting.splicing import splice
from onnx_conformance.optimizers import open_optimizer
from onnx_conformance.protos.walk import operators, opset_of
from onnx_conformance.results.judgement import judge
from onnx_conformance.results.target import Target
from tests.hunting import planted
from tests.triage import eight_faults


def run(plan, optimizer):
    """The rows of the findings, and the reports."""
    optimizer = open_optimizer(optimizer)
    scheduler, explorer = Scheduler(plan, OptimizerFacts.of(optimizer)), Explorer(plan, optimizer)
    rows, reports = [], []
    while task := scheduler.next_task():
        *findings, report = explorer.run(task, inf)
        rows += [it.row for it in findings]
        reports.append(report)
        scheduler.take(report)
    return rows, reports


def fuse_hardmaxes(source):
    """Sound unless the two work along different axes."""
    for first, second in eight_faults.pairs(source.graph, "Hardmax", "Hardmax"):
        eight_faults.become(second, "Identity", first.output)
    return source


@pytest.fixture
def models(tmp_path):
    text = "(float[3,4] x) => (y) { a = Sin(x)  b = Hardmax(a)  c = Hardmax(b)  y = Cos(c) }"
    onnx.save(model(text)(), tmp_path / "mine.onnx")
    return str(tmp_path)


def test_a_sound_rewrite_in_a_users_model_leads_to_the_fault_beside_it(models):
    plan = Hunt(graphs=250, models=models)
    rows, reports = run(plan, fuse_hardmaxes)
    assert sum(len(report.outcomes) for report in reports) == 250
    assert "values: Hardmax" in [row["cause"] for row in rows]
    parents = [Builder(plan).build(it.parent_recipe) for it in reports if it.parent_recipe]
    assert ["Hardmax", "Hardmax"] in map(operators, parents)

    recipe = rows[0]["command"].partition("--replay=")[2]
    assert run(replace(plan, replay=recipe), fuse_hardmaxes)[0] == rows[:1]


def test_the_passes_that_fired_are_asked_for_once(models):
    def in_passes(source, passes=None):
        return fuse_hardmaxes(source) if passes is None or "fuse" in passes else source

    in_passes.passes = ["idle", "fuse"]
    rows, reports = run(Hunt(graphs=150, models=models), in_passes)
    assert [it.fired for it in reports if it.fired is not None][:1] == [["fuse"]]
    assert {row["guilty_pass"] for row in rows} <= {"fuse"}


def test_the_reference_is_sound_and_most_graphs_are_judged():
    rows, reports = run(Hunt(optimizer="reference", graphs=160), "reference")
    assert rows == []
    assert sum(it.verdict is not None for report in reports for it in report.outcomes) > 130


def test_graphs_keep_to_the_target():
    plan = Hunt(graphs=32, target=Target(opset=13, without_ops=frozenset(["Transpose"])))
    rows, reports = run(plan, planted.optimize)
    assert "crash" not in [row["verdict"] for row in rows]
    judged = [it.recipe for report in reports for it in report.outcomes if it.verdict]
    assert {opset_of(graph) for graph in map(Builder(plan).build, judged)} == {13}


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("(float[5] x) => (y) { y = Neg(x) }", ["Relu", "Neg"]),
        ("(int32[5] x) => (y) { y = Neg(x) }", ["Relu", "Reshape", "Gather", "Cast", "Neg"]),
    ],
)
def test_a_splice_touches_where_it_can(second, expected):
    first = model("(float[2,3] x) => (y) { y = Relu(x) }")()
    spliced = splice(first, model(second, opset=13)(), Random(0))
    assert operators(spliced) == expected
    assert len(spliced.graph.input) == len(spliced.graph.output) == 1


def test_a_right_result_that_onnxruntime_disputes_is_no_fault():
    before = model("(float[8] x) => (y) { y = Add(x, x) }")
    fault = judge(open_optimizer(planted.optimize), "hunt", Case("c", before))
    assert fault.verdict == "values"
    # As if a kernel had computed Sub for a result that still says Add.
    assert replace(fault, after=before()).is_onnxruntimes_fault(fault.verdict)


@pytest.mark.parametrize(("transform", "is_left_out"), [("operators", True), ("mine", True)])
def test_any_graph_is_left_out_for_a_kernel_that_rounds(transform, is_left_out):
    # onnxruntime scales before it takes the mean away, and so loses the bias beside a large value.
    text = "(float[6,1,1] x) => (y) <float[1] s = {{1e9}}, float[1] b = {{0.7}}> {{ {} }}"
    bodies = "t = Sub(x, x)  y = Add(t, b)", "y = InstanceNormalization(x, s, b)"
    before, after = (model(text.format(it)) for it in bodies)
    judgement = judge(open_optimizer(lambda _: after()), transform, Case("c", before))
    assert (judgement.is_left_out, judgement.verdict.is_fault) == (is_left_out, not is_left_out)


@pytest.mark.parametrize(("dilation", "is_left_out"), [(2, True), (1, False)])
def test_a_graph_is_left_out_where_onnxruntime_gives_another_shape_than_onnx(dilation, is_left_out):
    # onnxruntime pads for SAME_UPPER as if there were no dilation.
    pool = f'MaxPool<auto_pad="SAME_UPPER", dilations=[{dilation}], kernel_shape=[2]>(x)'
    before = model(f"(float[1,1,3] x) => (y) {{ y = {pool} }}")
    after = model("(float[1,1,3] x) => (y) { y = Concat<axis=2>(x, x) }")
    judgement = judge(open_optimizer(lambda _: after()), "hunt", Case("c", before))
    assert (judgement.is_left_out, judgement.verdict.is_fault) == (is_left_out, not is_left_out)


@pytest.mark.parametrize(
    ("last", "is_left_out"), [("InstanceNormalization(x, s, b)", True), ("Neg(x)", False)]
)
def test_the_reference_need_not_run_the_original(last, is_left_out):
    # It unsqueezes one axis at a time in opset 11, and so finds -5 out of range.
    old = "z = Sub(x, x)  t = Add(z, b)  y = Unsqueeze<axes=[-5, 0, 2]>(t)"
    head, bias = "(float[6,1,1] x) => (float[1,1,1,6,1,1] y)", "float[1] b = {0.7}"
    before = model(f"{head} <{bias}> {{ {old} }}", opset=11)
    constants = f"{bias}, float[1] s = {{1e9}}, int64[3] axes = {{0, 1, 2}}"
    after = model(f"{head} <{constants}> {{ t = {last}  y = Unsqueeze(t, axes) }}")
    judgement = judge(open_optimizer(lambda _: after()), "hunt", Case("c", before))
    assert (judgement.is_left_out, judgement.verdict.is_fault) == (is_left_out, not is_left_out)


@pytest.mark.parametrize(("first", "is_left_out"), [("Identity", True), ("Neg", False)])
def test_the_reference_runs_only_what_feeds_the_wrong_outputs(first, is_left_out):
    # onnxruntime sums integers as doubles, which loses the last digit.
    head = "(int64[1] x, float[1,1,3] p) => (y, z) <int64[1] big = {9007199254740993}>"
    beyond_it = "z = MaxPool<kernel_shape=[2], pads=[1, 1]>(p)"
    before = model(f"{head} {{ t = Max(x, big)  y = ReduceProd(t)  {beyond_it} }}")
    after = model(f"{head} {{ t = Max(x, big)  y = {first}(t)  {beyond_it} }}")
    judgement = judge(open_optimizer(lambda _: after()), "hunt", Case("c", before))
    assert (judgement.is_left_out, judgement.verdict.is_fault) == (is_left_out, not is_left_out)


def test_a_hunt_keeps_to_the_operators_asked_for():
    plan = Hunt(graphs=32, transforms=["fuse_c*"], target=Target(ops=frozenset(["Clip", "Relu"])))
    _, reports = run(plan, lambda source: source)
    builder = Builder(plan)
    judged = [
        builder.build(it.recipe) for report in reports for it in report.outcomes if it.verdict
    ]
    assert len(judged) > 24
    assert all({"Clip", "Relu"} <= set(operators(it)) or it.functions for it in judged)


def test_pieces_of_the_exported_models_join_the_hunt():
    builder = Builder(Hunt(transforms=["exports"]))
    pieces = [operators(builder.build(f"e{number}")) for number in range(6)]
    assert len(set(map(tuple, pieces))) == 6
    assert max(map(len, pieces)) < 40


def sound_in_passes(source, passes=None):
    for name in sound_in_passes.passes if passes is None else passes:
        for first, second in eight_faults.pairs(source.graph, *[name.rpartition("_")[2]] * 2):
            second.input[0] = first.input[0]
    return source


sound_in_passes.passes = ["rules.fuse_Relu", "rules.fuse_Identity"]


def test_half_of_the_graphs_fire_the_pass_aimed_at():
    plan = Hunt(graphs=320, passes=["fuse_Relu"], transforms=["fuse_*"])
    outcomes = [it for report in run(plan, sound_in_passes)[1] for it in report.outcomes]
    assert sum(it.fired == ["rules.fuse_Relu"] for it in outcomes) >= len(outcomes) / 2


@pytest.mark.parametrize(
    ("aim", "message"),
    [
        ({"passes": ["fuse_relu"]}, "matches no pass; did you mean fuse_Relu"),
        ({"transforms": ["fuse_relu"]}, "matches no transform; did you mean fuse_relus"),
        ({"transforms": ["fuse_relus"], "target": Target(ops=frozenset(["LRN"]))}, "all of LRN"),
    ],
)
def test_an_aim_at_nothing_is_a_usage_error(aim, message):
    with pytest.raises(UsageError, match=message):
        run(Hunt(graphs=1, **aim), sound_in_passes)
