"""Add and Sub, or Mul and Div, twice in a row with constants."""

from typing import Any

import numpy as np

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    ModelSource,
    Sketch,
    at_most,
    model,
    pattern,
    weights,
)

from .._shared.draws import ARITHMETIC, arithmetic
from .._shared.rounding import at_one, far_from_zero, on_multiples

ONE = at_most(Add_or_Sub_or_Mul_or_Div=1)
SUM, PRODUCT = ("Add(x, a)", "Add(t, b)"), ("Mul(x, a)", "Mul(t, b)")
INTEGERS: dict[str, Any] = {"x": "int64[4,3]", "a": [2, -3, 5], "b": [7, 2, -3]}


def pair(first: str, second: str, x: str = "float[3,3]", **changes: Any) -> ModelSource:
    constants = {"a": weights(3), "b": weights(3)} | changes
    return model(f"({x} x) => (y) {{ t = {first}  y = {second} }}", **constants)


CASES = [
    Case("two_adds", pair(*SUM), ONE),
    Case("two_muls", pair(*PRODUCT), ONE, in_contexts=True),
    Case("constants_come_first", pair("Add(a, x)", "Add(b, t)"), ONE),
    Case("add_then_sub", pair("Add(x, a)", "Sub(t, b)"), ONE),
    Case("two_subs", pair("Sub(x, a)", "Sub(t, b)"), ONE),
    Case("subtracted_from_the_first_constant", pair("Sub(a, x)", "Add(t, b)"), ONE),
    Case("subtracted_from_the_second_constant", pair("Add(x, a)", "Sub(b, t)"), ONE),
    Case("subtracted_from_both_constants", pair("Sub(a, x)", "Sub(b, t)"), ONE),
    Case("div_then_mul", pair("Div(x, a)", "Mul(t, b)"), ONE),
    Case("two_divs", pair("Div(x, a)", "Div(t, b)"), ONE),
    Case("divides_the_first_constant", pair("Div(a, x)", "Mul(t, b)"), ONE),
    Case("divides_the_second_constant", pair("Mul(x, a)", "Div(b, t)"), ONE),
    Case("scalar_and_column", pair(*PRODUCT, a=weights(), b=weights(3, 1)), ONE),
    Case("first_constant_raises_the_rank", pair(*SUM, a=weights(1, 1, 3)), ONE),
    Case("cancelling_constants_widen_x", pair(*SUM, "float[3,1]", a=[1.5] * 3, b=-1.5), ONE),
    Case("product_is_nearly_one", pair(*PRODUCT, a=2.0, b=0.50004), ONE),
    Case("float64", pair(*PRODUCT, "double[3]", a=np.float64(0.1), b=np.float64(0.7)), ONE),
    Case("integer_sub_then_add", pair("Sub(a, x)", "Add(t, b)", **INTEGERS), ONE),
    Case("integer_muls_in_opset_9", pair(*PRODUCT, **INTEGERS, opset=9), ONE),
    Case("integers_beyond_float64", pair(*SUM, "int64[3]", a=2**53 + 1, b=2), ONE),
    Case(
        "one_constant_in_both",
        model("(float[3,3] x) => (y) { t = Mul(x, a)  y = Mul(t, a) }", a=weights(3)),
        ONE,
    ),
    Case("row_and_column", pair(*SUM, b=weights(3, 1))),
    Case("add_then_mul", pair("Add(x, a)", "Mul(t, b)")),
    Case("mul_then_add", pair("Mul(x, a)", "Add(t, b)")),
    Case(
        "integer_div_then_mul",
        pair("Div(x, a)", "Mul(t, b)", "int32[4,3]", a=np.int32(3), b=np.int32(6)),
    ),
    Case("integer_mul_then_div", pair("Mul(x, a)", "Div(t, b)", **INTEGERS)),
    Case("two_integer_divs", pair("Div(x, a)", "Div(t, b)", **INTEGERS)),
    Case(
        "integer_reciprocal_then_mul",
        model(
            """(int32[4,3] x, int32[4,3] z) => (y) {
                size = Abs(z)  divisor = Add(size, two)  t = Div(one, divisor)  y = Mul(x, t)
            }""",
            one=np.int32(1),
            two=np.int32(2),
        ),
    ),
    Case(
        "reciprocal_raises_the_rank",
        model("(float[3] x, float[3] z) => (y) { t = Div(one, z)  y = Mul(t, x) }", one=[[1.0]]),
    ),
    Case(
        "product_overflows",
        model(
            "(float[3] x) => (y) { s = Mul(x, a)  r = Abs(s)  t = Mul(r, b)  y = Mul(t, b) }",
            a=1e-30,
            b=1e25,
        ),
    ),
    Case(
        "product_underflows",
        model(
            "(float[3] x) => (y) { s = Mul(x, a)  r = Abs(s)  t = Mul(r, b)  y = Mul(t, b) }",
            b=1e-25,
            a=1e30,
        ),
    ),
    Case(
        "first_is_both_operands",
        model("(float[3,3] x) => (y) { t = Mul(x, a)  y = Mul(t, t) }", a=weights(3)),
    ),
    Case(
        "floor_of_the_result", on_multiples("q = Div(x, d)  t = Mul(q, two)  y = Floor(t)", two=2.0)
    ),
    Case(
        "large_offset_is_removed_first", far_from_zero("t = Sub(x, origin)  y = Add(t, b)", b=0.3)
    ),
    Case(
        "complement_plus_epsilon_is_scaled_up",
        at_one("t = Sub(one, x)  u = Add(t, epsilon)  v = Div(u, epsilon)  y = Min(v, one)"),
    ),
    Case(
        "sum_is_rounded_by_a_large_constant",
        on_multiples(
            "q = Div(f, d)  t = Add(q, a)  up = Add(t, big)  y = Sub(up, big)", a=0.3, big=2.0**23
        ),
    ),
    Case(
        "complement_plus_epsilon_then_log",
        at_one("t = Sub(one, x)  u = Add(t, epsilon)  y = Log(u)"),
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    y = g.source(dtypes=NUMBERS)
    ops = g.pick((("Add", "Sub"), ("Mul", "Mul", "Div"), ARITHMETIC))
    for _ in range(g.pick((2, 2, 3))):
        y = arithmetic(g, y, ops)
