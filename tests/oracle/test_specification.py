"""Number formats mean what the specification says, and what it leaves open raises no alarm."""

import numpy as np
import pytest

from onnx_conformance import compare
from onnx_conformance.protos.inlining import inline_definitions
from tests.oracle.building import model, weights

LOOP = """(float[2] x) => (float[2] y) { y = Loop(n, , x) <body = b (int64 i, bool c, float[2] v)
    => (bool d, float[2] w) { d = %s w = Add(v, x) }> }"""
SCATTER = "(int64[4] i, float[4] u) => (float[6] y) { j = Add(i, one) %s }"
TOP = "(float[4,20] x) => (float[4,5] v, int64[4,5] i) { v, i = TopK<%s>(x, k) }"
CAST = "(float[8] x) => (int8[8] y) { %s }"
CONSTANTS = {"n": 3, "one": 1, "k": [5], "z": np.zeros(6), "low": -128.0, "high": 127.0}
BACKWARD = {"end": [-(2**62)], "back": [-1], "axis": [0]}
REVERSED = "p = Slice(j, back, end, axis, back) q = Slice(u, back, end, axis, back)"

# The text, what the original has in it, a rewrite that differs only where that is undefined, and
# one that is wrong.
UNDEFINED = {
    "order_of_topk": (TOP, "sorted = 0", "sorted = 1", "sorted = 1, largest = 0"),
    "cast_past_the_range": (
        CAST,
        "y = Cast<to = 3>(x)",
        "c = Clip(x, low, high) y = Cast<to = 3>(c)",
        "c = Round(x) y = Cast<to = 3>(c)",
    ),
    "repeated_indices": (
        SCATTER,
        "y = ScatterElements(z, j, u)",
        f"{REVERSED} y = ScatterElements(z, p, q)",
        f"{REVERSED} y = ScatterElements(z, p, u)",
    ),
    "condition_of_a_counted_loop": (LOOP, "Less(i, one)", "Identity(c)", None),
}


@pytest.mark.parametrize("name", UNDEFINED)
def test_what_is_undefined_raises_no_alarm_and_hides_no_fault(name):
    text, *bodies = UNDEFINED[name]
    before, sound, wrong = (it and model(text % it, **CONSTANTS, **BACKWARD) for it in bodies)
    verdict = compare(before, sound)
    assert verdict == "equal", verdict.message
    assert wrong is None or compare(before, wrong) == "values"


def test_a_result_may_not_leave_the_order_open():
    assert not compare(*(model(TOP % it, k=[5]) for it in ("sorted = 1", "sorted = 0")))


def test_an_empty_operand_that_does_not_fit_a_concat_leaves_it_undefined():
    text = "(float[?,3,?] a, float[2,1,2] b) => (float[?,4,?] y) { y = Concat<axis = 1>(%s) }"
    feed = {"a": np.zeros((1, 3, 0), np.float32), "b": np.ones((2, 1, 2), np.float32)}
    assert not compare(model(text % "a, b"), model(text % "b, a"), inputs=feed).is_fault
    assert compare(model(text % "a, b"), model(text % "b, a")) == "values"


def test_an_operator_may_round_as_its_definition_does():
    text = "(float[2,3,5] x) => (float[2,3,5] y) { y = LayerNormalization<epsilon = %s>(x, s) }"
    before, other = (model(text % it, s=weights(5)) for it in (1e-5, 1e-3))
    assert compare(before, inline_definitions(before, ["LayerNormalization"])) == "equal"
    assert compare(before, inline_definitions(other, ["LayerNormalization"])) == "values"


def test_a_key_that_the_table_before_never_gives_is_not_asked_for():
    table = "ai.onnx.ml.LabelEncoder<keys_int64s = %s, values_int64s = %s>"
    text = "(int64[4] x) => (int64[4] y) { %s }"
    chain = f"t = {table % ([1, 2], [4, 7])}(x)  y = {table % ([4, 6, 7], [8, 9, 3])}(t)"
    for values, verdict in (([8, 3], "equal"), ([8, 9], "values")):
        pair = [model(text % it) for it in (chain, f"y = {table % ([1, 2], values)}(x)")]
        for it in pair:
            it.opset_import.add(domain="ai.onnx.ml", version=2)
        assert compare(*pair) == verdict


def test_a_norm_that_lost_its_float32_section_is_a_fault():
    head = "(float16[2,8] x) => (float16[2,8] y)"
    norm = "q = Mul({0}, {0}) m = ReduceMean(q, axes) s = Sqrt(m) {1} = Div({0}, s)"
    wide = f"w = Cast<to = 1>(x) {norm.format('w', 'n')} y = Cast<to = 10>(n)"
    before, after = (model(f"{head} {{ {it} }}", axes=[1]) for it in (wide, norm.format("x", "y")))
    assert compare(before, after) == "values"
    assert compare(before, after, inputs={"x": np.full((2, 8), 300, np.float16)}) == "values"


@pytest.mark.parametrize(
    ("head", "beside"),
    [
        ("(float[3] x, string[2] s) => (bfloat16[3] y, string[2] t)", "t = Identity(s)"),
        ("(float[3] x) => (bfloat16[3] y, seq(float[3]) t)", "t = SequenceConstruct(x, x)"),
        ("(float[3] x, seq(float[3]) s) => (bfloat16[3] y, int64 t)", "t = SequenceLength(s)"),
    ],
    ids=["string", "sequence_out", "sequence_in"],
)
def test_a_bfloat16_output_is_judged_beside_other_types(head, beside):
    before, same, other = (
        model(f"{head} {{ h = {it} y = Cast<to = 16>(h) {beside} }}")
        for it in ("Add(x, x)", "Sum(x, x)", "Mul(x, x)")
    )
    assert (compare(before, same), compare(before, other)) == ("equal", "values")


ANGLES = "(int64[1,T] positions) => (float[1,T] y) { %s }"
COMPUTED = model(ANGLES % "f = Cast<to = 1>(positions) a = Mul(f, k) y = Cos(a)", k=0.25)
TABLED = model(ANGLES % "y = Gather(table, positions)", table=np.cos(np.arange(512) * 0.25))


def test_a_fault_on_an_unusual_input_says_so_and_a_range_settles_it():
    verdict = compare(COMPUTED, TABLED)
    assert verdict.is_fault and "--input-range positions=" in verdict.detail
    assert compare(COMPUTED, TABLED, input_ranges={"positions": (0, 511)}) == "equal"
    assert compare(COMPUTED, TABLED, input_ranges={"positions": (0, 512)}) == "invalid"


def test_a_fault_at_an_unusual_size_says_so_and_both_ends_of_a_limit_are_run():
    text = "(float[N] x) => (float[?] y) { y = %s }"
    before, after = (model(text % it, a=[0], b=[300]) for it in ("Slice(x, a, b)", "Identity(x)"))
    assert "--size N=" in compare(before, after).detail
    verdict = compare(before, after, sizes={"N": (5, 300)})
    assert verdict == "equal"
    assert (min(verdict.evidence["sizes"]["x"]), max(verdict.evidence["sizes"]["x"])) == (
        [5],
        [300],
    )
    assert compare(before, after, sizes={"N": (5, 301)}) == "shape"


def test_a_range_is_carried_through_weights():
    text = "(float[2,6] x) => (float[2,3] y) { p = MatMul(x, w) y = %s }"
    before, after = (
        model(text % it, w=weights(6, 3), k=1e3) for it in ("Min(p, k)", "Identity(p)")
    )
    assert compare(before, after) == "values"
    assert compare(before, after, input_ranges={"x": (-1, 1)}) == "equal"


def test_an_input_that_stays_listed_counts_even_as_a_far_threshold():
    text = "(float[6] x, float t) => (float[6] y) { m = %s y = Mul(x, m) }"
    before, after = (model(text % it, t=1.0, k=1e4) for it in ("Identity(t)", "Min(t, k)"))
    assert compare(before, after) == "interface"


def test_an_attribute_that_a_later_opset_adds_is_no_change():
    text = "(float[1,2,3,4] x) => (float[1,2,3,4] y) { y = Attention(x, x, x) }"
    assert compare(model(text, opset=23), model(text, opset=25)) == "equal"
