"""Div."""

from typing import Any

import numpy as np

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    ModelSource,
    Sketch,
    from_test_case,
    model,
    none_of,
    pattern,
    weights,
)

from .._shared.rounding import on_multiples
from ._operands import binary, of_inputs, with_constant

DEFUSED = none_of("Div")


def reciprocal_times(product: str, one: Any) -> ModelSource:
    """What an optimizer may turn back into one Div."""
    text = f"(float[3] a, float[3] d) => (y, b) {{ b = Sin(d)  r = Div(one, a)  y = {product} }}"
    return model(text, one=one)


CASES = [
    Case("two_inputs", of_inputs("Div"), DEFUSED),
    Case("divisor_is_a_scalar", of_inputs("Div", b="float"), DEFUSED),
    Case("divisor_raises_the_rank", of_inputs("Div", a="float[3]"), DEFUSED),
    Case("empty", of_inputs("Div", "float[0,3]", "float[3]"), DEFUSED),
    Case("float64", of_inputs("Div", "double[3,3]", "double[3,3]"), DEFUSED),
    Case("float16", of_inputs("Div", "float16[3,3]", "float16[3,3]")),
    Case("opset_9", of_inputs("Div", opset=9), DEFUSED),
    Case("constant_divisor", with_constant("Div(x, c)", weights(3)), DEFUSED),
    Case("float64_constant", with_constant("Div(x, c)", np.float64(3), "double[3]"), DEFUSED),
    Case("constant_dividend", with_constant("Div(c, x)", weights(3)), DEFUSED),
    Case("ones_widen_the_divisor", with_constant("Div(c, x)", [[1.0], [1.0]], "float[3]"), DEFUSED),
    Case(
        "divisor_is_read_again",
        model("(float[3] a, float[3] b) => (y) { q = Div(a, b)  y = Add(q, b) }"),
        DEFUSED,
    ),
    Case(
        "constant_divisor_is_read_again",
        model("(float[3] x) => (y) { q = Div(x, c)  y = Add(q, c) }", c=weights(3)),
        DEFUSED,
    ),
    Case("integers", with_constant("Div(x, c)", [2, 3, -4], "int64[4,3]")),
    Case(
        "integer_divisor_at_run_time",
        model(
            "(int32[8] a, int32[8] b) => (y) { m = Abs(b)  d = Add(m, one)  y = Div(a, d) }",
            one=np.int32(1),
        ),
    ),
    Case("one_divisor_is_zero", with_constant("Div(x, c)", [2.0, 0.0, -4.0], "float[2,3]")),
    Case("reciprocal_overflows", with_constant("Div(x, c)", np.float16(1e-5), "float16[32]")),
    Case("reciprocal_times_a_tensor", reciprocal_times("Mul(r, b)", 1.0), DEFUSED),
    Case("reciprocal_squared", reciprocal_times("Mul(r, r)", 1.0), DEFUSED),
    Case("reciprocal_has_a_higher_rank", reciprocal_times("Mul(b, r)", [[[1.0]]]), DEFUSED),
    Case("dividend_is_nearly_one", reciprocal_times("Mul(r, b)", 1.00005), DEFUSED),
    Case("only_the_first_dividend_is_one", reciprocal_times("Mul(r, b)", [1.0, 2.0, 3.0]), DEFUSED),
    Case(
        "integer_reciprocal_is_zero",
        model(
            """(int64[8] a) => (y) {
            m = Abs(a)  d = Add(m, two)  r = Div(one, d)  s = Mul(d, d)  y = Mul(r, s)
        }""",
            one=1,
            two=2,
        ),
    ),
    Case(
        "integer_division_then_product",
        model("(int64[8] x) => (y) { q = Div(x, c)  y = Mul(q, c) }", c=3),
    ),
    from_test_case("test_case_31", DEFUSED),
    from_test_case("test_case_31_distinct", DEFUSED),
    Case("floor_of_the_quotient", on_multiples("q = Div(x, d)  y = Floor(q)")),
    Case(
        "quotient_is_cast_to_an_integer",
        on_multiples("q = Div(x, d)  r = Neg(q)  y = Cast<to=6>(r)"),
    ),
    Case("quotient_is_compared", on_multiples("q = Div(x, d)  y = Less(q, f)")),
    Case(
        "root_of_what_the_quotient_leaves",
        on_multiples("q = Div(x, d)  r = Sub(q, f)  y = Sqrt(r)"),
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    binary(g, "Div", g.source(dtypes=NUMBERS))
