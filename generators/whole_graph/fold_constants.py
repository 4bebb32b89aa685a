"""Nodes whose inputs are all constant."""

import numpy as np

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    Sketch,
    at_most,
    from_test_case,
    model,
    none_of,
    pattern,
    weights,
)

from . import _folded_numbers as numbers
from . import _folded_tensors as tensors
from . import _sequences as sequences
from ._expressions import EXCUSED, any_step
from ._folded_layers import LAYERS
from ._folding import FOLDED, constant_feeding, typed

SHAPES_FOLDED = none_of("ConstantOfShape", "Equal", "Where")


CASES = [
    Case(
        "chain_of_constants",
        model(
            "(float[3,3] x) => (y) { t = Transpose(a)  k = Sub(t, b)  y = Mul(x, k) }",
            a=weights(3, 3),
            b=weights(3),
        ),
        FOLDED,
    ),
    Case(
        "result_is_an_output",
        model("(float[3] x) => (y, k) { k = Neg(a)  y = Add(x, k) }", a=weights(3)),
        none_of("Neg"),
    ),
    Case(
        "one_of_two_results_is_an_output",
        model(
            "(float[2] x) => (y, q) { p, q = Split<num_outputs=2>(a)  y = Add(x, p) }", a=weights(4)
        ),
        none_of("Split"),
    ),
    Case(
        "operand_has_another_reader",
        model(
            "(float[3,3] x) => (y) { k = Transpose(a)  t = Mul(x, a)  y = Add(t, k) }",
            a=weights(3, 3),
        ),
        none_of("Transpose"),
    ),
    Case(
        "captured_constant_in_a_branch",
        model(
            """(bool c, float[3] x) => (float[3] y) { y = If(c) <
                then_branch = yes () => (float[3] k) { k = Neg(a) },
                else_branch = no () => (float[3] s) { s = Add(x, a) }> }""",
            a=weights(3),
        ),
        none_of("Neg"),
    ),
    *numbers.ARITHMETIC,
    *numbers.CASTS,
    *numbers.REDUCTIONS,
    *tensors.LAYOUTS,
    *tensors.INDEXING,
    *tensors.GENERATORS,
    *LAYERS,
    *sequences.OF_CONSTANTS,
    *sequences.OF_RUN_TIME_TENSORS,
    Case("random_without_inputs", constant_feeding("k = RandomUniform<shape=[8]>()")),
    Case("random_like_a_constant", constant_feeding("k = RandomNormalLike(a)", a=weights(8))),
    Case("bernoulli", constant_feeding("k = Bernoulli(a)", a=[0.5] * 32)),
    Case(
        "multinomial",
        constant_feeding("k = Multinomial<sample_size=32>(a)", "int32", a=[[0.0, 0.0]]),
    ),
    Case(
        "dropout_in_training",
        constant_feeding("k = Dropout(a, b, c)", a=weights(32), b=0.5, c=True),
    ),
    Case(
        "quantized_weight",
        constant_feeding(
            "q = QuantizeLinear(a, s, z)  k = DequantizeLinear(q, s, z)",
            a=[0.25, 0.75, -1.25, 100.0],
            s=0.5,
            z=np.int8(3),
        ),
    ),
    Case(
        "cast_through_float8",
        constant_feeding("n = Cast<to=17>(a)  k = Cast<to=1>(n)", a=[1.1, -0.3, 1000.0], opset=19),
    ),
    Case(
        "cast_through_bfloat16",
        constant_feeding("n = Cast<to=16>(a)  k = Cast<to=1>(n)", a=[1.1, -0.3, 1001.0]),
    ),
    Case("large_result", constant_feeding("k = Expand(a, b)", a=weights(1), b=[200, 100])),
    Case(
        "result_broadcasts_against_a_symbol",
        model("(float[N,2] x) => (y) { k = Neg(a)  y = Add(x, k) }", a=weights(3, 2)),
    ),
    Case(
        "loop_input_starts_as_a_constant",
        model(
            """(float[2] x) => (float[2] y) { y = Loop(n, "", a) <
                body = body (int64 i, bool go, float[2] v) => (bool on, float[2] w) {
                    on = Identity(go)  k = Neg(v)  w = Add(k, x) }> }""",
            n=2,
            a=weights(2),
        ),
    ),
    Case(
        "softmax_of_one_element_is_captured",
        model(
            """(bool c, float[1,2] x) => (float[1,2] y) { ones = Softmax<axis=0>(x)  y = If(c) <
                then_branch = yes () => (float[1,2] t) { t = Neg(ones) },
                else_branch = no () => (float[1,2] e) { e = Abs(x) }> }"""
        ),
    ),
    Case(
        "overflowing_division_in_a_branch_not_taken",
        model(
            """(int32[1] x) => (int32[1] y) { never = Less(x, x)  y = If(never) <
                then_branch = yes () => (int32[1] k) { k = Div(a, b) },
                else_branch = no () => (int32[1] s) { s = Identity(x) }> }""",
            a=typed("int32", -(2**31)),
            b=typed("int32", -1),
        ),
    ),
    from_test_case("test_case_15", SHAPES_FOLDED & at_most(Mul=1)),
    from_test_case("test_case_15_distinct", SHAPES_FOLDED & at_most(Mul=1)),
    from_test_case("test_case_19", SHAPES_FOLDED),
    from_test_case("test_case_19_distinct", SHAPES_FOLDED),
]


@pattern(excused=EXCUSED)
def draw(g: Sketch) -> None:
    x = g.source(dtypes=("float32", "float32", *NUMBERS))
    k = x if g.rarely() else g.weights(x.shape, x.dtype)
    for _ in range(g.integer(1, 3)):
        k = any_step(g, k)
        if k.dtype == x.dtype and k.shape == x.shape and g.flag():
            g.op("Mul", x, k)
