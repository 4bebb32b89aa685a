"""RMSNormalization spelled out. All axes are equally long, so that a wrong one stays valid."""

import numpy as np

from onnx_conformance.cases import Case, Sketch, none_of, pattern, weights

from .._shared.formulas import Formula
from .._shared.lapses import lapsing_in
from ._steps import NARROW_FLOATS, divided_by_rms, normalized_axes, per_feature

FUSED = none_of("ReduceMean")

norm = Formula(
    inputs="float[3,3,3] x",
    opset=23,
    square="Pow(x, two)",
    power="ReduceMean(square, axes)",
    padded="Add(power, epsilon)",
    root="Sqrt(padded)",
    n="Div(x, root)",
    y="Mul(n, scale)",
    two=2.0,
    axes=[-1],
    epsilon=0.01,
    scale=weights(3),
)
inverted = norm.but(r="Div(dividend, root)", n="Mul(x, r)", dividend=1.0)
stashed = norm.but(
    inputs="float16[3,3,3] h",
    x="Cast<to=1>(h)",
    back="Cast<to=10>(n)",
    y="Mul(scale, back)",
    scale=weights(3, dtype="float16"),
)
unit_length = norm.but(
    root="ReduceL2(x, axes)", floored="Max(root, floor)", y="Div(x, root)", floor=0.5
)

CASES = [
    Case("last_axis", norm(), FUSED),
    Case("last_two_axes", norm(axes=[2, 1], scale=weights(3, 3)), FUSED),
    Case("all_axes_by_default", norm(power="ReduceMean(square)"), FUSED),
    Case("square_as_a_product", norm(square="Mul(x, x)"), FUSED),
    Case("integer_exponent", norm(two=2), FUSED),
    Case("times_the_reciprocal", inverted(r="Reciprocal(root)"), FUSED),
    Case("times_one_over_the_root", inverted(), FUSED),
    Case("tiny_epsilon", norm(epsilon=1e-12), FUSED),
    Case(
        "subnormal_float16_epsilon",
        norm(
            inputs="float16[3,3,3] x",
            square="Mul(x, x)",
            epsilon=np.float16(1e-5),
            scale=weights(3, dtype="float16"),
        ),
        FUSED,
    ),
    Case("no_scale", norm(outputs="n"), FUSED),
    Case("scalar_scale", norm(scale=weights()), FUSED),
    Case("scale_varies_along_the_rows", norm(scale=weights(3, 1)), FUSED),
    Case("scale_raises_the_rank", norm(scale=weights(1, 1, 1, 3)), FUSED),
    Case("scale_widens_the_axis", norm(inputs="float[3,3,1] x"), FUSED),
    Case("float16_is_normalized_in_float32", stashed(), FUSED),
    Case(
        "result_is_cast_to_integers",
        stashed(inputs="float[3,3,3] x", back="Cast<to=6>(n)", scale=weights(3, dtype="int32")),
        FUSED,
    ),
    Case(
        "float64",
        norm(inputs="double[3,3,3] x", epsilon=np.float64(0.01), scale=weights(3, dtype="float64")),
    ),
    Case("opset_22_has_no_rms_normalization", norm(opset=22)),
    Case("middle_axis", norm(axes=[1])),
    Case("axis_is_empty", norm(inputs="float[3,3,0] x", outputs="n")),
    Case("mean_drops_its_axis", norm(power="ReduceMean<keepdims=0>(square, axes)")),
    Case("mean_over_no_axis", norm(power="ReduceMean<noop_with_empty_axes=1>(square)")),
    Case("sum_in_place_of_the_mean", norm(power="ReduceSum(square, axes)")),
    Case("fourth_power", norm(two=4.0)),
    Case("square_of_another_tensor", norm(s="Sin(x)", square="Pow(s, two)")),
    Case("product_with_another_tensor", norm(s="Tanh(x)", square="Mul(x, s)")),
    Case("times_two_over_the_root", inverted(dividend=2.0)),
    Case("times_the_root", norm(n="Mul(x, root)")),
    Case("input_is_the_divisor", norm(n="Div(root, x)")),
    Case("epsilon_for_each_feature", norm(epsilon=[0.01, 0.5, 2.0])),
    Case("epsilon_raises_the_rank", norm(epsilon=[[[[0.01]]]])),
    Case("l2_norm", unit_length()),
    Case("l2_norm_over_two_axes", unit_length(axes=[1, 2])),
    Case("l2_norm_drops_its_axis", unit_length(root="ReduceL2<keepdims=0>(x, axes)")),
    Case("l2_norm_has_a_floor", unit_length(y="Div(x, floored)")),
]
CASES = lapsing_in(
    "symbolic_dimensions",
    CASES,
    "all_axes_by_default",
    "no_scale",
    "scalar_scale",
    "scale_varies_along_the_rows",
    "scale_widens_the_axis",
)


@pattern(since=22)
def draw(g: Sketch) -> None:
    x = g.source(dtypes=NARROW_FLOATS)
    axes = normalized_axes(g, x)
    per_feature(g, "Mul", divided_by_rms(g, x, axes), axes)
