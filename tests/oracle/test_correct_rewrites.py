"""Rewrites that reorder arithmetic, each where rounding does the most harm."""

import numpy as np
import pytest

from onnx_conformance import compare
from tests.oracle.building import model, weights

A, B, C = weights(8, 6), weights(6, 1), weights(6, 5)
KERNEL, BIAS, SHIFT = weights(3, 3, 3, 3), weights(3), weights(3, 1, 1)


def two_products(kind="float", rows=4, second=C, tail="y = Identity(p)", result=None):
    head = f"({kind}[{rows},8] x) => ({result or f'{kind}[?,?]'} y)"
    return (
        model(f"{head} {{ t = MatMul(x, a) p = MatMul(t, b) {tail} }}", a=A, b=second),
        model(f"{head} {{ p = MatMul(x, a) {tail} }}", a=A @ second),
    )


def conv_add(tail, result="float", size="200,100"):
    head = f"(float[1,3,{size}] x) => ({result}[1,3,?,?] y)"
    fused = BIAS + SHIFT.ravel()
    return (
        model(f"{head} {{ t = Conv(x, w, b) p = Add(t, s) {tail} }}", w=KERNEL, b=BIAS, s=SHIFT),
        model(f"{head} {{ p = Conv(x, w, b) {tail} }}", w=KERNEL, b=fused),
    )


def thirds(tail, result="float[?]", opset=18):
    """On multiples of a half, `x / 41 * 41` falls just beside the steps that `x` is on."""
    head = f"(float[200] x) => ({result} y)"
    return (
        model(f"{head} {{ t = Div(x, c) p = Mul(t, c) {tail} }}", opset, c=41.0),
        model(f"{head} {{ p = Identity(x) {tail} }}", opset),
    )


def batch_norm_with_tiny_variance():
    head = "(float[2,3,5,5] x) => (float[2,3,3,3] y)"
    mean, variance = 50 * BIAS, np.array([1e-6, 1e-3, 1.0])
    scale = 1 / np.sqrt(variance + 1e-5)
    text = f"{head} {{ t = Conv(x, w, b) y = BatchNormalization(t, g, h, m, v) }}"
    return (
        model(text, 9, w=KERNEL, b=mean + 0.1, g=np.ones(3), h=BIAS, m=mean, v=variance),
        model(
            f"{head} {{ y = Conv(x, w, b) }}",
            9,
            w=KERNEL * scale[:, None, None, None],
            b=0.1 * scale + BIAS,
        ),
    )


def pair(head, before, after, opset=18, **constants):
    return tuple(model(f"{head} {{ {body} }}", opset, **constants) for body in (before, after))


def in_loop(body):
    inner = (
        f"b (int64 i, bool c, float[200] v) => (bool d, float[200] w) {{ d = Identity(c) {body} }}"
    )
    return f"y = Loop(n, , x) <body = {inner}>"


def in_scan(body):
    inner = f"b (float[50] s, float[50] v) => (float[50] r, float[50] w) {{ r = Add(s, v) {body} }}"
    return f"e, y = Scan(z, x) <num_scan_inputs = 1, scan_input_directions = [1], body = {inner}>"


ROUND_TRIP = "t = Div(v, k) p = Mul(t, k) w = Floor(p)"
VECTOR = "(float[200] x) => (float[200] y)"
REWRITES = {
    "two_products": two_products,
    "two_products_to_one_element": lambda: two_products(rows=1, second=B),
    "two_products_in_float16": lambda: two_products("float16"),
    "two_products_in_float64": lambda: two_products("double"),
    "two_products_before_softmax": lambda: two_products(tail="y = Softmax(p)"),
    "two_products_in_a_sequence": lambda: two_products(
        tail="y = SequenceConstruct(p, p)", result="seq(float[?,?])"
    ),
    "tiny_variance": batch_norm_with_tiny_variance,
    "cast_to_integer": lambda: conv_add("y = Cast<to = 6>(p)", "int32"),
    "cast_to_float16": lambda: conv_add("y = Cast<to = 10>(p)", "float16"),
    "division_by_almost_nothing": lambda: conv_add("y = Reciprocal(p)"),
    "root_of_almost_nothing": lambda: conv_add("y = Sqrt(p)"),
    "floor": lambda: thirds("y = Floor(p)"),
    "sum_after_a_step": lambda: thirds("f = Ceil(p) y = ReduceSum(f)"),
    "comparison": lambda: thirds("y = Less(p, x)", "bool[?]"),
    "equality": lambda: thirds("y = Equal(p, x)", "bool[?]"),
    "residue_as_bool": lambda: thirds("d = Sub(p, x) y = Cast<to = 9>(d)", "bool[?]"),
    "arg_max": lambda: thirds("d = Sub(p, x) y = ArgMax(d)", "int64[?]"),
    "quantization": lambda: thirds(
        "s = Constant<value_float = 1.0>() y = QuantizeLinear(p, s)", "uint8[?]"
    ),
    "step_in_a_loop": lambda: pair(
        VECTOR, in_loop(ROUND_TRIP), in_loop("w = Floor(v)"), n=2, k=41.0
    ),
    "step_in_a_scan": lambda: pair(
        "(float[4,50] x) => (float[4,50] y)",
        in_scan(ROUND_TRIP),
        in_scan("w = Floor(v)"),
        z=np.zeros(50),
        k=41.0,
    ),
    "cancellation": lambda: pair(VECTOR, "t = Add(x, c) y = Sub(t, c)", "y = Identity(x)", c=1e4),
    "long_sum": lambda: pair(
        "(float[1,1,600,400] x) => (float[1,1,1,1] y)",
        "t = Add(x, c) y = GlobalAveragePool(t)",
        "t = Add(x, c) y = AveragePool<kernel_shape = [600, 400]>(t)",
        c=128.5,
    ),
    "sigmoid_tail": lambda: pair(
        VECTOR, "y = Sigmoid(x)", "n = Neg(x) e = Exp(n) s = Add(e, one) y = Div(one, s)", one=1.0
    ),
    "gelu": lambda: pair(
        VECTOR,
        "d = Div(x, r) e = Erf(d) s = Add(e, one) m = Mul(x, s) y = Mul(m, half)",
        "y = Gelu(x)",
        opset=20,
        r=2**0.5,
        one=1.0,
        half=0.5,
    ),
    "overflow_in_the_original": lambda: pair(VECTOR, "e = Exp(x) y = Log(e)", "y = Identity(x)"),
    "underflow_before_a_log": lambda: pair(
        VECTOR, "s = Softmax(x) y = Log(s)", "y = LogSoftmax(x)"
    ),
    "ties_by_underflow_and_overflow": lambda: pair(
        "(float[100,3] x) => (int64[100,1] y)",
        "e = Exp(x) y = ArgMax<axis = 1>(e)",
        "y = ArgMax<axis = 1>(x)",
    ),
    "default_epsilon_as_a_double": lambda: pair(
        "(double[50,1] x) => (double[50,1] y)",
        "y = BatchNormalization(x, one, zero, zero, zero)",
        "y = Mul(x, k)",
        one=[1.0],
        zero=[0.0],
        k=1e-5**-0.5,
    ),
    "sign_of_zero": lambda: pair(
        VECTOR,
        "n = Neg(x) t = Add(n, c) r = Reciprocal(t) y = Tanh(r)",
        "n = Neg(x) r = Reciprocal(n) y = Tanh(r)",
        c=0.0,
    ),
    "float16_that_overflows_only_node_by_node": lambda: pair(
        "(float16[200] x) => (float16[200] y)",
        "p = Mul(x, a) q = Div(p, b) s = Mul(q, q) y = Sin(s)",
        "q = Mul(x, k) s = Mul(q, q) y = Sin(s)",
        a=100.0,
        b=3.0,
        k=100 / 3,
    ),
    "folded_window": lambda: pair(
        "() => (float[8] y)",
        "y = HannWindow<periodic = 0>(n)",
        "y = Identity(c)",
        n=8,
        c=np.hanning(8) + 3e-14,
    ),
    "folded_cancellation": lambda: pair(
        "() => (float y)", "y = Sum(a, b, c)", "y = Identity(d)", a=0.1, b=0.9, c=-1.0, d=-2e-8
    ),
    "bfloat16": lambda: two_products(tail="y = Cast<to = 16>(p)", result="bfloat16[?,?]"),
}


@pytest.mark.parametrize("name", REWRITES)
def test_is_accepted(name):
    verdict = compare(*REWRITES[name]())
    assert verdict == "equal", verdict.message


def test_a_shape_that_rounding_decides_on_every_input_is_undecided():
    models = thirds("g = Less(p, x) y = NonZero(g)", "int64[1,?]")
    verdict = compare(*models, inputs={"x": np.arange(200, dtype=np.float32)})
    assert (verdict, "rounding decides" in verdict.detail) == ("undecided", True)


def test_the_sign_of_a_zero_that_many_elements_are_divided_by():
    head = "(float[40,40] x) => (float[40,40] y)"
    before = model(f"{head} {{ z = Mul(x, zero)  y = Div(one, z) }}", zero=0.0, one=1.0)
    after = model(f"{head} {{ z = Sub(x, x)  y = Div(one, z) }}", one=1.0)
    assert compare(before, after) == "equal"


@pytest.mark.parametrize(
    "tail",
    [
        "y = Reciprocal(u)",
        "y = Div(b, u)",
        "n = Neg(c)  y = Pow(u, n)",
        "r = Reciprocal(u)  y = Sin(r)",
        "r = Reciprocal(u)  y = Softmax(r)",
    ],
)
@pytest.mark.parametrize(("first", "verdict"), [(0.6, "equal"), (0.601, "values")])
def test_a_denominator_of_pure_rounding_error_may_become_zero(tail, first, verdict):
    head, shared = "(float[4] x) => (float[4] y)", {"b": 0.4, "c": 1.0}
    before = model(f"{head} {{ t = Sub(a, x)  u = Add(t, b)  {tail} }}", a=first, **shared)
    after = model(f"{head} {{ u = Sub(c, x)  {tail} }}", **shared)
    assert compare(before, after, inputs={"x": np.ones(4, np.float32)}) == verdict


def test_an_epsilon_that_keeps_a_true_zero_from_a_division_must_stay():
    head = "(float[4] x) => (float[4] y)"
    before = model(f"{head} {{ u = Add(x, e)  y = Reciprocal(u) }}", e=1e-12)
    after = model(f"{head} {{ y = Reciprocal(x) }}")
    assert compare(before, after, inputs={"x": np.arange(4, dtype=np.float32)}) == "values"


@pytest.mark.parametrize(("counts_pads", "verdict"), [(1, "equal"), (0, "values")])
def test_a_size_at_which_a_pools_window_does_not_fit_is_left_out(counts_pads, verdict):
    head = "(float[1,1,H,W] x) => (float[1,1,?,?] y)"
    pool = "AveragePool<kernel_shape=[3,3], strides=[2,2]"
    before = model(f"{head} {{ t = Pad(x, p)  y = {pool}>(t) }}", p=[0, 0, 1, 1, 0, 0, 0, 0])
    after = model(f"{head} {{ y = {pool}, pads=[1,1,0,0], count_include_pad={counts_pads}>(x) }}")
    assert compare(before, after) == verdict


@pytest.mark.parametrize(("alpha", "verdict"), [(0.25, "equal"), (1.0, "values")])
def test_inlining_a_default_attribute_beside_a_random_operator(alpha, verdict):
    head = "(float[8] x) => (float[8] y) { r = RandomUniformLike(x)  t = Add(x, r) "
    function = """<domain: "local", opset_import: ["": 18]>
        Bend <gain: float = 0.25> (p) => (q) { q = Elu<alpha: float = @gain>(p) }"""
    before = model(f"{head} y = local.Bend(t) }}", functions=function)
    assert compare(before, model(f"{head} y = Elu<alpha={alpha}>(t) }}")) == verdict
