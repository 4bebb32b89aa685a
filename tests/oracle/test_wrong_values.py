"""Small faults that a loose tolerance or tame inputs would let through."""

import numpy as np
import pytest

from onnx_conformance import compare
from tests.oracle.building import model, weights

W = weights(8, 6)
VECTOR = "(float[8] x) => (float[8] y)"
PRODUCT = "(float[4,8] x) => (float[4,6] y) { y = MatMul(x, w) }"


def pair(head, before, after, opset=18, **constants):
    return tuple(model(f"{head} {{ {body} }}", opset, **constants) for body in (before, after))


def reweighted(text, before, after, **constants):
    return model(text, w=before, **constants), model(text, w=after, **constants)


def branches(condition, wrong):
    def text(operator):
        then, otherwise = (operator, "Abs") if wrong == "then" else ("Abs", operator)
        return (
            f"{condition} y = If(c) <then_branch = t () => (float[?] a) {{ a = {then}(x) }},"
            f" else_branch = e () => (float[?] b) {{ b = {otherwise}(x) }}>"
        )

    return text("Neg"), text("Identity")


FAULTS = {
    "weights_rounded_through_float16": lambda: reweighted(
        PRODUCT, W, W.astype(np.float16).astype(float)
    ),
    "doubles_rounded_through_float32": lambda: reweighted(
        PRODUCT.replace("float", "double"), W, W.astype(np.float32).astype(float)
    ),
    "float16_off_by_five_percent": lambda: reweighted(
        PRODUCT.replace("float", "float16"), W, W * 1.05
    ),
    "off_by_a_hundred_units": lambda: reweighted(f"{VECTOR} {{ y = Mul(x, w) }}", 1.0, 1.00001),
    "small_element_among_huge_ones": lambda: reweighted(
        f"{VECTOR} {{ y = Mul(x, w) }}", [1e9] * 7 + [1.0], [1e9] * 7 + [1.001]
    ),
    "small_element_beside_infinity": lambda: reweighted(
        f"{VECTOR} {{ t = Mul(x, w) y = Neg(t) }}",
        [np.inf] + [1.0] * 7,
        [np.inf] + [1.001] * 7,
    ),
    "weight_before_an_infinite_mask": lambda: reweighted(
        f"{VECTOR} {{ t = Mul(x, w) m = Add(t, mask) y = Softmax(m) }}",
        1.0,
        1.001,
        mask=[0.0] * 5 + [-np.inf] * 3,
    ),
    "weight_before_an_attention_mask": lambda: reweighted(
        """(float[4,8] x, int64[4,8] m) => (float[4,8] y) {
            f = Cast<to = 1>(m) i = Sub(one, f) b = Mul(i, lowest)
            t = Mul(x, w) s = Add(t, b) y = Softmax(s) }""",
        1.0,
        1.001,
        one=1.0,
        lowest=np.finfo(np.float32).min,
    ),
    "tiny_addend_dropped": lambda: pair(VECTOR, "y = Add(x, c)", "y = Identity(x)", c=1e-9),
    "epsilon_changed": lambda: pair(
        VECTOR,
        "y = LayerNormalization<epsilon = 1e-12>(x, s)",
        "y = LayerNormalization(x, s)",
        s=np.ones(8),
    ),
    "upper_bound_dropped": lambda: pair(VECTOR, "y = Clip(x, a, b)", "y = Relu(x)", a=0.0, b=100.0),
    "strict_comparison_at_a_tie": lambda: pair(
        "(float x) => (bool y)", "y = Greater(x, c)", "y = GreaterOrEqual(x, c)", c=0.37
    ),
    "last_index_at_a_tie": lambda: pair(
        "(float[4,8] x) => (int64[4,1] y)",
        "y = ArgMax<axis = 1, select_last_index = 1>(x)",
        "y = ArgMax<axis = 1>(x)",
    ),
    "ties_that_relu_makes": lambda: pair(
        "(float[9,3] x) => (int64[9,1] y)",
        "r = Relu(x) y = ArgMax<axis = 1>(r)",
        "y = ArgMax<axis = 1>(x)",
    ),
    "round_for_floor": lambda: pair(
        VECTOR, "t = Mul(x, c) y = Floor(t)", "t = Mul(x, c) y = Round(t)", c=1.7
    ),
    "cast_through_float16_dropped": lambda: pair(
        VECTOR, "t = Cast<to = 10>(x) y = Cast<to = 1>(t)", "y = Identity(x)"
    ),
    "cast_through_int32_dropped": lambda: pair(
        "(int64[2] x) => (int64[2] y)", "t = Cast<to = 6>(x) y = Cast<to = 7>(t)", "y = Identity(x)"
    ),
    "cast_through_float_dropped": lambda: pair(
        "(int32[2] x) => (int32[2] y)", "t = Cast<to = 1>(x) y = Cast<to = 6>(t)", "y = Identity(x)"
    ),
    "overflow_in_the_candidate": lambda: pair(
        VECTOR, "y = Softmax(x)", "e = Exp(x) s = ReduceSum(e) y = Div(e, s)"
    ),
    "nan_output_made_finite": lambda: pair(VECTOR, "y = Sqrt(x)", "a = Abs(x) y = Sqrt(a)"),
    "old_softmax_read_as_new": lambda: (
        model("(float[2,3,4] x) => (float[2,3,4] y) { y = Softmax<axis = 1>(x) }", opset)
        for opset in (11, 13)
    ),
    "strings": lambda: pair(
        "(string[4] x) => (string[4] y)",
        'y = StringNormalizer<case_change_action = "NONE", locale = "C">(x)',
        'y = StringNormalizer<case_change_action = "LOWER", locale = "C">(x)',
    ),
    "sequence_item": lambda: pair(
        "(float[8] x) => (seq(float[8]) y)",
        "n = Neg(x) y = SequenceConstruct(x, n)",
        "y = SequenceConstruct(x, x)",
    ),
    "absent_optional": lambda: pair(
        "(optional(float[8]) x) => (bool y)", "y = OptionalHasElement(x)", "y = Identity(c)", c=True
    ),
    "last_row_of_a_table": lambda: reweighted(
        "(int64[40] x) => (float[40] y) { y = Gather(w, x) }", [1.0] * 30, [1.0] * 29 + [2.0]
    ),
    "branch_on_an_integer": lambda: pair(
        "(float[8] x, int64 rate) => (float[?] y)",
        *branches("c = Equal(rate, k)", "then"),
        k=16000,
    ),
    "branch_on_a_flag": lambda: pair("(float[8] x, bool c) => (float[?] y)", *branches("", "else")),
    "branch_on_a_sum": lambda: pair(
        "(float[8] x) => (float[?] y)",
        *branches("s = ReduceSum<keepdims = 0>(x) c = Greater(s, k)", "then"),
        k=1e6,
    ),
    "branch_on_a_size": lambda: pair(
        "(float[N] x) => (float[?] y)", *branches("s = Size(x) c = Equal(s, k)", "then"), k=17
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_is_caught(name):
    verdict = compare(*FAULTS[name]())
    assert verdict == "values", verdict.message


def test_the_message_holds_the_place_the_values_and_the_tolerance():
    models = reweighted(f"{VECTOR} {{ y = Mul(x, w) }}", [1.0] * 8, [1.0] * 7 + [2.0])
    verdict = compare(*models, inputs={"x": np.full(8, 3, np.float32)}, locate=False)
    tolerance = verdict.tolerances["y"]
    assert 0 < tolerance < 1e-4
    assert verdict.detail == (
        f"output y[7]: expected 3, got 6; 1 of 8 elements are past the tolerance {tolerance:.2g}"
    )
    assert verdict.inputs["x"].tolist() == [3] * 8
    assert verdict.first_difference is None


@pytest.mark.parametrize("options", [{"rtol": 1e-2, "atol": 1e-2}, {"atol": 1e-2}, {"rtol": 1e-2}])
def test_a_given_tolerance_allows_lower_precision_and_no_more(options):
    assert compare(*FAULTS["weights_rounded_through_float16"](), **options) == "equal"
    assert compare(*reweighted(PRODUCT, W, W * 1.1), **options) == "values"
