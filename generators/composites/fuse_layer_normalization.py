"""LayerNormalization spelled out. All axes are equally long, so that a wrong one stays valid."""

import numpy as np

from onnx_conformance.cases import Case, Sketch, none_of, pattern, weights

from .._shared.formulas import Formula
from .._shared.lapses import lapsing_in
from ._steps import NARROW_FLOATS, divided_by_rms, mean, normalized_axes, per_feature

FUSED = none_of("ReduceMean")

norm = Formula(
    inputs="float[3,3,3] x",
    opset=17,
    m="ReduceMean<axes=[-1]>(x)",
    d="Sub(x, m)",
    square="Pow(d, two)",
    v="ReduceMean<axes=[-1]>(square)",
    padded="Add(v, epsilon)",
    root="Sqrt(padded)",
    n="Div(d, root)",
    scaled="Mul(n, scale)",
    y="Add(scaled, bias)",
    two=2.0,
    epsilon=0.01,
    scale=weights(3),
    bias=weights(3),
)
planes = {"scale": weights(3, 3), "bias": weights(3, 3)}


def over(attributes: str) -> Formula:
    return norm.but(m=f"ReduceMean{attributes}(x)", v=f"ReduceMean{attributes}(square)")


def in_type(dtype: str, inputs: str) -> Formula:
    vectors = dict.fromkeys(("scale", "bias"), weights(3, dtype=dtype))
    return norm.but(inputs=inputs, two=np.array(2, dtype), epsilon=np.array(0.01, dtype), **vectors)


CASES = [
    Case("last_axis", norm(), FUSED),
    Case("last_axis_from_the_front", over("<axes=[2]>")(), FUSED),
    Case("last_two_axes", over("<axes=[-2,-1]>")(**planes), FUSED),
    Case("last_two_axes_in_reverse", over("<axes=[2,1]>")(**planes), FUSED),
    Case("scale_spans_fewer_axes", over("<axes=[1,2]>")(), FUSED),
    Case("all_axes_by_default", over("")(), FUSED),
    Case(
        "axes_as_input",
        norm(m="ReduceMean(x, axes)", v="ReduceMean(square, axes)", axes=[-1], opset=18),
        FUSED,
    ),
    Case("square_as_a_product", norm(square="Mul(d, d)"), FUSED),
    Case("times_the_reciprocal", norm(r="Reciprocal(root)", n="Mul(r, d)"), FUSED),
    Case("epsilon_comes_first", norm(padded="Add(epsilon, v)"), FUSED),
    Case("tiny_epsilon", norm(epsilon=1e-12), FUSED),
    Case("no_bias", norm(outputs="scaled"), FUSED),
    Case("no_scale", norm(y="Add(n, bias)"), FUSED),
    Case("scalar_scale_and_bias", norm(scale=weights(), bias=weights(1)), FUSED),
    Case("scale_varies_along_the_rows", norm(scale=weights(3, 1)), FUSED),
    Case("scale_and_bias_span_more_axes", norm(**planes), FUSED),
    Case("scale_raises_the_rank", norm(scale=weights(1, 1, 1, 3)), FUSED),
    Case("bias_raises_the_rank", norm(bias=weights(2, 1, 1, 3)), FUSED),
    Case("scale_widens_the_axis", norm(inputs="float[3,3,1] x"), FUSED),
    Case("bias_is_subtracted", norm(y="Sub(scaled, bias)"), FUSED),
    Case("bias_is_the_input", norm(y="Add(scaled, x)"), FUSED),
    Case("float16", in_type("float16", "float16[3,3,3] x")(), FUSED),
    Case("float64", in_type("float64", "double[3,3,3] x")()),
    Case("opset_16_has_no_layer_normalization", norm(opset=16)),
    Case("symbolic_axis_without_scale", over("<axes=[1,2]>")(inputs="float[3,3,N] x", outputs="n")),
    Case("middle_axis", over("<axes=[1]>")()),
    Case("axis_is_empty", norm(inputs="float[3,3,0] x", outputs="n")),
    Case("first_and_last_axis", over("<axes=[0,2]>")()),
    Case("mean_over_another_axis", norm(m="ReduceMean<axes=[1]>(x)")),
    Case("variance_over_more_axes", norm(v="ReduceMean<axes=[1,2]>(square)")),
    Case("mean_drops_its_axis", norm(m="ReduceMean<axes=[-1], keepdims=0>(x)")),
    Case("variance_drops_its_axis", norm(v="ReduceMean<axes=[-1], keepdims=0>(square)")),
    Case("mean_of_another_tensor", norm(a="Abs(x)", m="ReduceMean<axes=[-1]>(a)")),
    Case("input_is_subtracted_from_the_mean", norm(d="Sub(m, x)")),
    Case("fourth_power", norm(two=4.0)),
    Case("deviation_is_the_exponent", norm(square="Pow(two, d)")),
    Case("deviation_is_the_divisor", norm(n="Div(root, d)")),
    Case("input_is_divided_uncentered", norm(n="Div(x, root)")),
    Case(
        "epsilon_outside_the_root",
        norm(root="Sqrt(v)", padded="Add(root, epsilon)", n="Div(d, padded)"),
    ),
    Case("epsilon_for_each_feature", norm(epsilon=[0.01, 0.5, 2.0])),
    Case("epsilon_raises_the_rank", norm(epsilon=[[[[0.01]]]])),
    Case("epsilon_at_run_time", norm(inputs="float[3,3,3] x, float[1] e", epsilon="Abs(e)")),
]
CASES = lapsing_in(
    "symbolic_dimensions",
    CASES,
    "scale_spans_fewer_axes",
    "all_axes_by_default",
    "scalar_scale_and_bias",
    "scale_widens_the_axis",
)


@pattern(since=16)
def draw(g: Sketch) -> None:
    x = g.source(dtypes=NARROW_FLOATS, sizes=(2, 4))
    axes = normalized_axes(g, x)
    y = divided_by_rms(g, g.op("Sub", x, mean(g, x, axes)), axes)
    per_feature(g, "Add", per_feature(g, "Mul", y, axes), axes)
