"""What a changed interface hides is compared too."""

import onnx
import pytest

from onnx_conformance.cases import Case
from onnx_conformance.optimizers import open_optimizer
from onnx_conformance.results.judgement import judge
from onnx_conformance.results.recording import recorded

SAME = "(float[N,2] a, float[N,2] b) => (float[N,2] y, float[N,2] z)"
BODY = "{ y = OP(a, b)  z = Neg(a) }"
WEIGHTS = "<float[2] b = {1, 2}, float[2] c = {3, 4}>"
PAIRS = {
    "dropped input": (
        "(float[2] a, float[2] u, float[2] b) => (float[2] y) { y = OP(a, b) }",
        "(float[2] a, float[2] b) => (float[2] y) { y = OP(a, b) }",
        "--allow=dropped-inputs",
    ),
    "renamed": (
        SAME + BODY,
        "(float[N,2] p, float[N,2] b) => (float[N,2] a, float[N,2] z) { a = OP(p, b)  z = Neg(p) }",
        "--allow=renamed",
    ),
    "narrower float": (
        "(double[2] a, double[2] b) => (double[2] y) { y = OP(a, b) }",
        "(float[2] a, float[2] b) => (float[2] y) { y = OP(a, b) }",
        "--allow=retyped",
    ),
    "unlisted initializer": (
        f"(float[2] a, float[2] b) => (float[2] y) {WEIGHTS} {{ t = OP(a, b)  y = Mul(t, c) }}",
        f"(float[2] a) => (float[2] y) {WEIGHTS} {{ t = OP(a, b)  y = Mul(t, c) }}",
        "--no-strict-initializers",
    ),
    "refused by the checker alone": (
        SAME + BODY,
        SAME + "{ y = OP(a, t)  t = Identity(b)  z = Neg(a) }",
        "--allow=runtime-only",
    ),
    "lost initializer": (
        f"(float[2] a) => (float[2] y) {WEIGHTS} {{ y = OP(a, b) }}",
        "(float[2] a, float[2] b) => (float[2] y) { y = OP(a, b) }",
        None,
    ),
    "added": (
        "(float[2] a, float[2] b) => (float[2] y) { y = OP(a, b) }",
        "(float[2] u, float[2] a, float[2] b) => (float[2] z, float[2] y) " + BODY,
        None,
    ),
    "dropped output": (SAME + BODY, "(float[N,2] a, float[N,2] b) => (float[N,2] y) " + BODY, None),
    "reordered": (
        SAME + BODY,
        "(float[N,2] b, float[N,2] a) => (float[N,2] z, float[N,2] y)" + BODY,
        None,
    ),
    "output that is now the input": (
        "(float[2] a, float[2] b) => (float[2] y, float[2] z) { y = OP(a, b)  z = Identity(a) }",
        "(float[2] b, float[2] a) => (float[2] y, float[2] a) { y = OP(a, b) }",
        None,
    ),
    "narrower integer": (
        "(int64[2] a, float[2] b) => (float[2] y) { t = Cast<to=1>(a)  y = OP(t, b) }",
        "(int32[2] a, float[2] b) => (float[2] y) { t = Cast<to=1>(a)  y = OP(t, b) }",
        None,
    ),
    "pinned": (SAME + BODY, SAME.replace("N", "3", 1) + BODY, None),
    "pinned output": (SAME + BODY, SAME.replace("[N,2] z", "[1,2] z") + BODY, None),
}


def parsed(text):
    graph = text.replace("OP", "Sub")
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> g {graph}')


def row_for(before, after):
    optimizer = open_optimizer(lambda _: parsed(after))
    return judge(optimizer, "own", Case("c", parsed(before))).result_with_evidence()


@pytest.mark.parametrize(("operator", "behind"), [("Sub", "equal"), ("Add", "values")])
@pytest.mark.parametrize("change", PAIRS)
def test_the_values_are_compared_and_the_policy_named(change, operator, behind):
    before, after, policy = PAIRS[change]
    row = row_for(before, after.replace("OP", operator))
    if row.verdict != "values":  # An output's size is checked as the models run.
        assert row.verdict in ("interface", "invalid")
        assert (row.behind, row.allowed_by) == (behind, policy)
    assert (row.verdict == "values" or bool(row.behind_detail)) == (behind == "values")


def test_a_result_that_reads_a_new_input_cannot_be_lined_up():
    before = "(float[2] a) => (float[2] y) { y = OP(a, a) }"
    row = row_for(before, "(float[2] a, float[2] b) => (float[2] y) { y = Sub(a, b) }")
    assert (row.verdict, row.behind, row.allowed_by) == ("interface", None, None)


def broken_results():
    def edited(edit):
        result = parsed(SAME + BODY)
        edit(result.graph)
        return result

    yield onnx.ModelProto()
    yield edited(lambda graph: graph.ClearField("output"))
    yield edited(lambda graph: graph.input.append(graph.input[0]))
    yield edited(lambda graph: graph.output.append(graph.output[0]))
    yield edited(lambda graph: graph.input[0].ClearField("type"))
    yield edited(lambda graph: graph.output[0].ClearField("name"))
    yield edited(lambda graph: setattr(graph.input[0].type.tensor_type, "elem_type", 999))
    yield edited(
        lambda graph: graph.output[0].type.sequence_type.elem_type.tensor_type.SetInParent()
    )
    named = edited(lambda graph: setattr(graph.input[0], "name", "NOT_UTF8"))
    yield onnx.ModelProto.FromString(named.SerializeToString().replace(b"T_U", b"T\xffU"))


@pytest.mark.parametrize("result", list(broken_results()))
def test_any_broken_result_gets_a_record(result):
    before = parsed(SAME + BODY)
    row = recorded(judge(open_optimizer(lambda _: result), "own", Case("c", before)), None)
    assert row.is_fault and row.faults[0].symptoms
