from dataclasses import replace
from random import Random

import onnx
import pytest

from onnx_conformance.cases import Case, model
from onnx_conformance.cases.catalogue import TEST_CASE_PREFIX, all_cases_of
from onnx_conformance.optimizers import open_optimizer
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.editing import remove_named
from onnx_conformance.protos.walk import all_nodes, operators
from onnx_conformance.results import Result
from onnx_conformance.results.findings import findings_of, findings_summary
from onnx_conformance.results.judgement import judge
from onnx_conformance.results.wording import worst_verdict
from onnx_conformance.triage import Triage
from onnx_conformance.triage.changes import is_unchanged
from onnx_conformance.triage.symptoms import symptom
from tests.triage import eight_faults

TRANSFORMS = (
    "fuse_transposes",
    "eliminate_nop_arithmetic",
    "fuse_relus",
    "fuse_casts",
    "eliminate_common_subexpressions",
    "fuse_concats",
    "fuse_clips",
)


def faults_of(function):
    optimizer = open_optimizer(function)
    judgements = (
        judge(optimizer, transform, case, is_unchanged=is_unchanged)
        for transform in TRANSFORMS
        for case in all_cases_of(transform)
        if not case.name.startswith(TEST_CASE_PREFIX)
    )
    return [it for it in judgements if it.verdict.is_fault]


def rows_of(faults):
    triage = Triage()
    return [triage.diagnose(fault).result() for fault in faults]


def diagnose(function, text, **constants):
    fault = judge(open_optimizer(function), "t", Case("c", model(text, **constants)))
    assert fault.verdict.is_fault, fault.verdict
    return Triage().diagnose(fault)


def everywhere(source):
    return [node for body in (source.graph, *source.functions) for node in all_nodes(body)]


def relu_becomes_abs(source):
    for node in everywhere(source):
        node.op_type = "Abs" if node.op_type == "Relu" else node.op_type
    return source


@pytest.fixture(scope="module")
def faults():
    return faults_of(eight_faults.optimize)


@pytest.fixture(scope="module")
def rows(faults):
    return rows_of(faults)


def test_eight_faults_give_a_short_list_with_passes_and_small_models(rows):
    findings = findings_of(rows)
    assert len(rows) > 3 * len(findings)
    assert len(findings) <= 12
    assert {it.guilty_pass for it in findings} == set(eight_faults.PASSES)
    assert findings[0].verdict == "values"
    for finding in findings:
        assert len(operators(onnx.parser.parse_model(finding.example.minimal))) <= 4
        assert worst_verdict(finding.example) == finding.verdict
        shrunk = [(row.verdict, row.behind) for row in finding.rows if row.minimal is not None]
        assert max(map(shrunk.count, shrunk)) <= 2


def test_causes_do_not_depend_on_the_order_of_cases(faults, rows):
    shuffled = rows_of(Random(0).sample(faults, len(faults)))
    assert {it.key: it.cause for it in shuffled} == {it.key: it.cause for it in rows}


def test_without_passes_no_two_faults_merge(rows):
    guilty = {row.key: row.guilty_pass for row in rows}
    findings = findings_of(rows_of(faults_of(eight_faults.without_passes)))
    assert len(findings) <= 16
    assert all(len({guilty[row.key] for row in it.rows}) == 1 for it in findings)


def test_a_known_cause_costs_few_calls():
    calls = []

    def counting(source, passes=None):
        calls.append(passes)
        return eight_faults.optimize(source, passes)

    counting.passes = [*eight_faults.PASSES]
    text = "(float[8] x) => (y, z) { a = LeakyRelu(x)  b = LeakyRelu(a)  y = Neg(b)  z = Exp(x) }"
    fault, triage = judge(open_optimizer(counting), "t", Case("c", model(text))), Triage(1)
    first = triage.diagnose(fault)
    calls.clear()
    second = triage.diagnose(fault)
    assert (second.cause, second.minimal) == (first.cause, None)
    assert len(calls) <= 5


def test_one_of_many_independent_graphs_is_cut_out():
    chains = [f"a{n} = Neg(x)  b{n} = Tanh(a{n})  y{n} = Exp(b{n})" for n in range(20)]
    chains[13] = chains[13].replace("Tanh", "Relu")
    outputs = ", ".join(f"y{n}" for n in range(20))
    found = diagnose(relu_becomes_abs, f"(float[8] x) => ({outputs}) {{ {' '.join(chains)} }}")
    assert (found.cause, operators(found.minimal.before)) == ("values: Relu", ["Relu"])


BRANCHES = """(float[8] x, bool c) => (y) { n = Neg(x)  y = If(c) <
    then_branch = one () => (float[8] t) { a = Sin(n)  b = Relu(a)  t = Exp(b) },
    else_branch = other () => (float[8] e) { d = Cos(n)  e = Tanh(d) }> }"""
FUNCTION = """(float[8] x) => (float[8] y) { y = local.F(x) }
    <domain: "local", opset_import: ["": 18]>
    F (p) => (q) { a = Sin(p)  b = Relu(a)  q = Exp(b) }"""


@pytest.mark.parametrize("text", [BRANCHES, FUNCTION], ids=["branch", "function"])
def test_nesting_goes_unless_the_fault_needs_it(text):
    def only_when_nested(source):
        is_nested = "Relu" not in [node.op_type for node in source.graph.node]
        return relu_becomes_abs(source) if is_nested else source

    def left(function):
        smallest = diagnose(function, text, domains={"local": 1}).minimal.before
        return {node.op_type for node in everywhere(smallest)} - {"Constant", "Identity"}

    assert left(relu_becomes_abs) == {"Relu"}
    assert left(only_when_nested) in ({"If", "Relu"}, {"F", "Relu"})


def test_a_fault_that_needs_a_constant_loses_what_computes_it():
    def misfolds(source):
        return source if source.graph.input else relu_becomes_abs(source)

    found = diagnose(misfolds, "() => (y) { a = Neg(c)  b = Transpose(a)  y = Relu(b) }", c=[[1.0]])
    assert operators(found.minimal.before) == ["Relu"]


def test_a_wrong_shape_is_one_cause_whatever_trips_over_it():
    def drops_flatten(source):
        for node in source.graph.node:
            if node.op_type == "Flatten":
                eight_faults.become(node, "Identity", node.input)
        return source

    readers = ("Neg(f)", "Softmax<axis=1>(f)", "Gemm<transB=1>(f, f)", "Shape(f)")
    texts = [f"(float[2,3,4] x) => (y) {{ f = Flatten(x)  y = {it} }}" for it in readers]
    assert {diagnose(drops_flatten, text).cause for text in texts} == {"shape: Flatten"}


@pytest.mark.parametrize(
    ("guilty", "named"), [("b", "b"), ("ac", "a + c"), ("abcdf", None), ("", "(always on)")]
)
def test_the_guilty_passes_are_named(guilty, named):
    def in_passes(source, passes=None):
        return (
            relu_becomes_abs(source)
            if set(guilty) <= set(passes or "") or passes is None
            else source
        )

    in_passes.passes = list("abcdef")
    assert diagnose(in_passes, "(float[8] x) => (y) { y = Relu(x) }").guilty_pass == named


def test_a_pass_that_only_lays_the_pattern_bare_is_not_blamed():
    def in_passes(source, passes=None):
        if passes is None or "respells" in passes:
            for node in [it for it in source.graph.node if it.op_type == "Max"]:
                eight_faults.become(node, "Relu", node.input[:1])
        return relu_becomes_abs(source) if passes is None or "breaks" in passes else source

    in_passes.passes = ["respells", "breaks"]
    found = diagnose(in_passes, "(float[8] x) => (y) { y = Max(x, zero) }", zero=0.0)
    assert (found.guilty_pass, found.minimal.verdict) == ("breaks", "values")


def test_a_pass_that_trips_over_a_broken_model_is_not_blamed():
    def in_passes(source, passes=None):
        if passes is None or "breaks" in passes:
            source.graph.node[0].input[0] = "nothing"
        if passes is None or "checks" in passes:
            onnx.checker.check_model(source)
        return source

    in_passes.passes = ["breaks", "checks"]
    found = diagnose(in_passes, "(float[8] x) => (y) { y = Relu(x) }")
    assert (found.result().verdict, found.guilty_pass) == ("crash", "breaks")


@pytest.mark.parametrize(
    ("one", "other", "are_alike"),
    [
        (
            "(op_type:Mul): B has inconsistent type tensor(double)",
            "(op_type:Loop): [ShapeInferenceError] (op_type:Add): A has inconsistent type int",
            True,
        ),
        (
            "Nodes in a graph must be topologically sorted, however input 't7' of node: Sub",
            "Graph output 'x' is not an output of any node in graph.",
            True,
        ),
        (
            "(op_type:Pad): shapes differ in dimension 0: (2) vs (3) (op_type:Split): uneven",
            "(op_type:Pad, node name: n): shapes differ in dimension 2: (1) vs (4)",
            True,
        ),
        (
            "w in initializer but not in graph input",
            "b in initializer but not in graph input",
            True,
        ),
        ("(op_type:Pad): shapes differ", "(op_type:Resize): shapes differ", False),
    ],
)
def test_the_nodes_around_a_fault_do_not_change_its_symptom(faults, one, other, are_alike):
    def symptom_of(detail):
        return symptom(replace(faults[0], verdict=Verdict("invalid", detail)))

    assert (symptom_of(one) == symptom_of(other)) == are_alike


def test_the_summary_leads_with_wrong_values_and_their_smallest_model():
    def drops_pad(source):
        for first, second in eight_faults.pairs(source.graph, "Pad", "MaxPool"):
            eight_faults.become(second, "MaxPool", first.input[:1], kernel_shape=[2], pads=[1, 1])
            source.graph.node.remove(first)
        return source

    body = "n = Neg(x)  t = Pad(n, p)  y = MaxPool<kernel_shape=[2]>(t)"
    found = diagnose(drops_pad, f"(float[1,1,4] x) => (y) {{ {body} }}", p=[0, 0, 1, 0, 0, 1])
    others = [Result("t", name, "crash", cause="crash") for name in "ab"]
    lines = findings_summary([*others, found.result(), Result("t", "d", "equal")], "mine 1.2", 1)
    assert lines[:6] == [
        "3 faulty cases, 2 findings (mine 1.2)",
        "",
        "1. wrong values: 1 case: t/c",
        "   before: t = Pad(n, [0,0,1,0,0,1])  y = MaxPool<kernel_shape=[2]>(t)",
        "   after:  y = MaxPool<kernel_shape=[2], pads=[1,1]>(n)",
        "   with:   opset 18, input float[1,1,4] n, output float[1,1,5] y",
    ]
    assert lines[6].startswith("   output y[")
    assert lines[-2] == "-v shows these in full:" and lines[-1].startswith("2. ")


@pytest.mark.parametrize(
    ("passes", "title"),
    [
        (["a", "(always on)"], "an invalid model even with every pass switched off"),
        (["m.a", "m.b", "m.c"], "an invalid model from m.a, m.b and 1 more"),
    ],
)
def test_a_findings_title_is_in_words(passes, title):
    rows = [Result("t", it, "invalid", cause="c", guilty_pass=it) for it in passes]
    assert [it.title() for it in findings_of(rows)] == [title]


def with_an_older_fault(source):
    """It has always dropped an Abs, which is harmless behind Exp. Sin for Cos is new."""
    for node in source.graph.node:
        node.op_type = {"Abs": "Identity", "Cos": "Sin"}.get(node.op_type, node.op_type)
    return source


@pytest.mark.parametrize(
    "body", ["a = Exp(x)  b = Abs(a)  y = Cos(b)", "a = Cos(x)  b = Exp(a)  y = Abs(b)"]
)
def test_shrinking_does_not_slip_to_a_fault_that_cutting_wakes(body):
    found = diagnose(with_an_older_fault, f"(float[8] x) => (y) {{ {body} }}")
    assert (found.cause, operators(found.minimal.before)) == ("values: Cos", ["Cos"])


@pytest.mark.parametrize(
    "older",
    [{"older_cause": "values: Abs"}, {"is_older": lambda it: "Abs" in operators(it.before)}],
    ids=["baseline", "against"],
)
def test_of_two_faults_in_a_model_the_new_one_is_shown(older):
    case = Case("c", model("(float[8] x) => (y, z) { y = Abs(x)  z = Cos(x) }"))
    fault = judge(open_optimizer(with_an_older_fault), "t", case)
    assert Triage().diagnose(fault).cause == "values: Abs"
    found = Triage().diagnose(fault, **older)
    assert (found.cause, operators(found.minimal.before)) == ("values: Cos", ["Cos"])


def test_shrinking_does_not_slip_to_an_input_that_nothing_reads():
    def drops_inputs(source):
        """Those that only Shape reads, or nothing."""
        for node in [it for it in source.graph.node if it.op_type == "Shape"]:
            eight_faults.become(node, "Constant", [], value_ints=[8])
        read = {name for node in source.graph.node for name in node.input}
        remove_named(source.graph.input, {it.name for it in source.graph.input} - read)
        return source

    found = diagnose(
        drops_inputs, "(float[8] x, int64[1] n) => (y) { s = Shape(x)  y = Add(n, s) }"
    )
    assert operators(found.minimal.before) == ["Shape"]


def test_a_smallest_model_has_no_node_that_can_go():
    def only_in_functions(source):
        return relu_becomes_abs(source) if source.functions else source

    dead = "d = Sin(p)  c = Constant<value_float=1.0>()  e = Shape(d)"
    text = FUNCTION.replace("a = Sin(p)", f"{dead}  a = Sin(p)")
    found = diagnose(only_in_functions, text, domains={"local": 1})
    assert {it.op_type for it in everywhere(found.minimal.before)} <= {"F", "Relu", "Identity"}
    text = "(float[8] x) => (y) { c = Constant<value_float=2.0>()  y = Pow(x, c) }"

    def multiplies(source):
        for node in [it for it in source.graph.node if it.op_type == "Pow"]:
            node.op_type = "Mul"
        return source

    assert [it.op_type for it in diagnose(multiplies, text).minimal.before.graph.node] == ["Pow"]


def test_one_missing_check_of_types_is_one_cause_whatever_it_meets():
    def casts_first(source):
        for node in [it for it in source.graph.node if it.op_type in ("Sin", "Exp", "Softmax")]:
            source.graph.node.insert(0, onnx.helper.make_node("Cast", ["x"], ["i"], to=3))
            node.input[0] = "i"
        return source

    texts = [f"(float[8] x) => (y) {{ y = {it}(x) }}" for it in ("Sin", "Exp", "Softmax")]
    assert len({diagnose(casts_first, text).cause for text in texts}) == 1


def test_a_wrong_shape_that_only_shape_measures_is_a_wrong_shape():
    def folds_shape(source):
        for first, second in eight_faults.pairs(source.graph, "Transpose", "Shape"):
            second.input[0] = first.input[0]
            source.graph.node.remove(first)
        return source

    text = "(float[2,3] x) => (y) { t = Transpose(x)  y = Shape(t) }"
    assert diagnose(folds_shape, text).cause == "shape: Transpose"


def test_rules_of_one_module_share_a_cause():
    def in_rules(source, passes=None):
        for name in in_rules.passes if passes is None else passes:
            for node in [it for it in source.graph.node if name == f"no_op.{it.op_type}"]:
                eight_faults.become(node, "Identity", node.input[:1])
        return source

    in_rules.passes = ["no_op.Add", "no_op.Sub"]
    texts = [f"(float[8] x) => (y) {{ y = {it}(x, c) }}" for it in ("Add", "Sub")]
    [finding] = findings_of(
        replace(diagnose(in_rules, it, c=0.01).result(), case=it) for it in texts
    )
    assert finding.title() == "wrong values from no_op.Add, no_op.Sub"


def drops_unread(source):
    read = {name for node in source.graph.node for name in node.input}
    remove_named(source.graph.input, {it.name for it in source.graph.input} - read)
    return relu_becomes_abs(source)


def test_an_interface_fault_names_its_policy_and_does_not_hide_wrong_values():
    text = "(float[8] x, float[1] unread) => (y) {{ t = Neg(x)  y = {}(t) }}"
    rows = [
        replace(diagnose(drops_unread, text.format(it)).result(), case=it) for it in ("Sin", "Relu")
    ]
    assert [it.verdict for it in rows] == ["interface", "interface"]
    wrong, allowed = "\n".join(findings_summary(rows, "mine")).split("\n\n")[1:]
    assert wrong.startswith("1. wrong values: 1 case: t/Relu\n   before: y = Relu(t)\n")
    assert "behind it, wrong values: output y[" in wrong
    assert allowed.startswith("2. a changed interface: 1 case: t/Sin")
    assert "pass --allow=dropped-inputs" in allowed
    assert "behind it" not in allowed


def test_wrong_values_stay_in_the_smallest_model_where_no_policy_fits():
    def pins(source):
        source.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 8
        return relu_becomes_abs(source)

    row = diagnose(pins, "(float[N] x) => (y) { t = Relu(x)  y = Neg(t) }").result()
    assert (row.allowed_by, row.behind, "Relu" in row.minimal) == (None, "values", True)
