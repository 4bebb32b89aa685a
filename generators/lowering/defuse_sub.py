"""Sub."""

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

from .._shared.lapses import needing_static_sizes
from ._operands import binary, of_inputs, with_constant

DEFUSED = none_of("Sub")

CASES = needing_static_sizes(
    Case("two_inputs", of_inputs("Sub"), DEFUSED),
    Case("subtrahend_has_one_channel", of_inputs("Sub", b="float[3,1,3]"), DEFUSED),
    Case("minuend_has_one_channel", of_inputs("Sub", a="float[3,1,3]"), DEFUSED),
    Case("subtrahend_has_a_lower_rank", of_inputs("Sub", "float[2,3,4]", "float[3,4]"), DEFUSED),
    Case("minuend_is_a_scalar", of_inputs("Sub", a="float"), DEFUSED),
    Case("symbolic_batch", of_inputs("Sub", "float[N,3]", "float[N,3]"), DEFUSED),
    Case("empty_map", of_inputs("Sub", "float[2,3,0]", "float[2,3,0]"), DEFUSED),
    Case("float64", of_inputs("Sub", "double[3,3]", "double[3,3]"), DEFUSED),
    Case("float16", of_inputs("Sub", "float16[3,3]", "float16[3,3]"), DEFUSED),
    Case("opset_9", of_inputs("Sub", opset=9), DEFUSED),
    Case("constant_subtrahend", with_constant("Sub(x, c)", weights(3)), DEFUSED),
    Case("constant_minuend", with_constant("Sub(c, x)", weights(3)), DEFUSED),
    Case("same_tensor_twice", model("(float[3,3] x) => (y) { y = Sub(x, x) }"), DEFUSED),
    Case(
        "subtrahend_is_read_again",
        model("(float[3,3] a, float[3,3] b) => (y) { d = Sub(a, b)  y = Mul(d, b) }"),
        DEFUSED,
    ),
    Case("subtrahend_is_a_vector", of_inputs("Sub", b="float[3]")),
    Case("subtrahend_is_a_scalar", of_inputs("Sub", b="float")),
    Case("symbolic_channels", of_inputs("Sub", "float[2,C,3]", "float[2,C,3]")),
    Case("integers", of_inputs("Sub", "int32[3,3]", "int32[3,3]")),
    Case("integer_that_no_float_holds", with_constant("Sub(x, c)", 2**53 + 1, "int64[3,3]")),
    Case("unsigned_integers", with_constant("Sub(c, x)", np.full(2, 255, np.uint8), "uint8[3,2]")),
    Case("zero_minus_x", with_constant("Sub(c, x)", 0.0), DEFUSED),
    from_test_case("test_case_30", DEFUSED),
    from_test_case("test_case_30_distinct", DEFUSED),
)


@pattern()
def draw(g: Sketch) -> None:
    binary(g, "Sub", g.source(ranks=[4, 2, 3, 1], dtypes=NUMBERS))
