"""Div."""

import numpy as np

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    Sketch,
    from_test_case,
    model,
    none_of,
    pattern,
    weights,
)

from ._operands import binary, of_inputs, with_constant

DEFUSED = none_of("Div")

CASES = [
    Case("two_inputs", of_inputs("Div"), DEFUSED),
    Case("divisor_is_a_scalar", of_inputs("Div", b="float"), DEFUSED),
    Case("divisor_raises_the_rank", of_inputs("Div", a="float[3]"), DEFUSED),
    Case("empty", of_inputs("Div", "float[0,3]", "float[3]"), DEFUSED),
    Case("float64", of_inputs("Div", "double[3,3]", "double[3,3]"), DEFUSED),
    Case("float16", of_inputs("Div", "float16[3,3]", "float16[3,3]"), DEFUSED),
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
    from_test_case("test_case_31", DEFUSED),
    from_test_case("test_case_31_distinct", DEFUSED),
]


@pattern()
def draw(g: Sketch) -> None:
    binary(g, "Div", g.source(dtypes=NUMBERS))
