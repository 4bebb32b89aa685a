"""A constant Mul or Div after or before a Conv."""

from onnx_conformance.cases import Case, Sketch, none_of, pattern, weights

from .._shared.convolutions import conv, image
from .._shared.rounding import far_from_zero, on_multiples, with_a_faint_channel
from ._layers import After, channel_arithmetic, constant_shapes, convolution_forms, layers

FOLDED = none_of("Mul", "Div")
SCALES = ("Mul", "Mul", "Div")
scaled = After("Conv", "Mul(h, c)")


def prescaled(attributes: str = "") -> str:
    return f"h = Mul(x, c)  y = Conv{attributes}(h, w, b)"


CASES = [
    Case("constant_for_each_channel", scaled(), FOLDED),
    *convolution_forms(scaled, FOLDED),
    *constant_shapes(scaled, FOLDED),
    Case("divided_by_a_constant", scaled(step="Div(h, c)"), FOLDED),
    Case(
        "scalar_mul_and_add",
        layers("h = Conv(x, w, b)  t = Mul(s, h)  y = Add(t, a)", s=weights(1), a=weights(1)),
        FOLDED,
    ),
    Case("constant_divided_by_the_result", scaled(step="Div(c, h)")),
    Case("division_by_zero", scaled(step="Div(h, c)", c=[[[2.0]], [[0.0]], [[-1.5]]])),
    Case("result_squared", scaled(step="Mul(h, h)")),
    Case("relu_in_between", layers("h = Conv(x, w, b)  r = Relu(h)  y = Mul(r, c)")),
    Case("scale_before", layers(prescaled()), FOLDED, in_contexts=True),
    Case("scale_before_padding", layers(prescaled("<pads=[1,0,0,1]>")), FOLDED),
    Case("scalar_before", layers(prescaled(), c=weights()), FOLDED),
    Case(
        "scale_before_two_groups",
        layers(prescaled("<group=2>"), (1, 4, 3, 3), (4, 2, 2, 2), channels=4),
        FOLDED,
    ),
    Case("scale_before_depthwise", layers(prescaled("<group=3>"), w=(3, 1, 2, 2)), FOLDED),
    Case("scale_before_along_the_width", layers(prescaled(), (3, 3, 3, 3), c=weights(3))),
    Case("scale_before_along_the_batch", layers(prescaled(), c=weights(3, 1, 1, 1))),
    Case("scale_before_widens_the_channels", layers(prescaled(), (3, 1, 3, 3))),
    Case("scale_before_raises_the_rank", layers(prescaled(), (3, 3, 3), c=weights(1, 1, 1, 1))),
    Case("constant_divided_by_the_input", layers("h = Div(c, x)  y = Conv(h, w, b)")),
    Case(
        "scaled_tensor_is_the_weight",
        layers("h = Mul(x, c)  y = Conv(w, h)", (3, 3, 2, 2), (1, 3, 3, 3)),
    ),
    Case("one_filter_underflows", with_a_faint_channel("Conv", (1,))),
    Case(
        "floor_of_the_quotient",
        on_multiples("h = Conv(x, w)  q = Div(h, d)  y = Floor(q)", w=[[[1.0], [0.0]]]),
    ),
    Case(
        "bias_removes_a_large_offset",
        far_from_zero("h = Conv(x, w, b)  y = Mul(h, c)", w=[[[1.0], [0.0]]], b=[-16e6], c=0.3),
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    x = image(g)
    if g.rarely(3):
        x = channel_arithmetic(g, x, SCALES)
    y = conv(g, x)
    for _ in range(g.pick((1, 1, 2, 0))):
        y = channel_arithmetic(g, y, SCALES)
