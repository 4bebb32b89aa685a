"""A constant Mul or Div after a ConvTranspose."""

from onnx_conformance.cases import Case, Sketch, none_of, pattern, weights

from .._shared.convolutions import conv_transpose, image
from ._layers import After, channel_arithmetic, constant_shapes, convolution_forms, layers

FOLDED = none_of("Mul", "Div")
scaled = After("ConvTranspose", "Mul(h, c)")

CASES = [
    Case("constant_for_each_channel", scaled(), FOLDED),
    *convolution_forms(scaled, FOLDED),
    *constant_shapes(scaled, FOLDED),
    Case("divided_by_a_constant", scaled(step="Div(h, c)"), FOLDED),
    Case("constant_divided_by_the_result", scaled(step="Div(c, h)")),
    Case(
        "width_equals_the_filters_of_one_group",
        scaled("<group=2>(x, w)", x=(1, 2, 2, 2), w=(2, 3, 2, 2), c=weights(3)),
    ),
    Case("scale_before", layers("h = Mul(x, c)  y = ConvTranspose(h, w, b)", (1, 3, 2, 2))),
]


@pattern()
def draw(g: Sketch) -> None:
    channel_arithmetic(g, conv_transpose(g, image(g)), ("Mul", "Mul", "Div"))
