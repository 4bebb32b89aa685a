"""A constant Add or Sub after a ConvTranspose."""

from onnx_conformance.cases import Case, Sketch, none_of, pattern

from .._shared.convolutions import conv_transpose, image
from ._layers import After, channel_arithmetic, constant_shapes, convolution_forms, layers

FOLDED = none_of("Add", "Sub")
shifted = After("ConvTranspose", "Add(h, c)")

CASES = [
    Case("constant_for_each_channel", shifted(), FOLDED),
    *convolution_forms(shifted, FOLDED),
    *constant_shapes(shifted, FOLDED),
    Case("constant_is_subtracted", shifted(step="Sub(h, c)"), FOLDED),
    Case("subtracted_from_a_constant", shifted(step="Sub(c, h)"), FOLDED),
    # Even without padding, the border meets fewer taps than the middle.
    Case("shift_before", layers("h = Add(x, c)  y = ConvTranspose(h, w, b)", (1, 3, 2, 2))),
]


@pattern()
def draw(g: Sketch) -> None:
    channel_arithmetic(g, conv_transpose(g, image(g)), ("Add", "Add", "Sub"))
