"""BatchNormalization after or before a Conv."""

from onnx_conformance.cases import Case, Sketch, model, none_of, pattern, weights

from .._shared.convolutions import conv, image
from .._shared.draws import batchnorm
from ._layers import NORMALIZE, After, convolution_forms, layers, normalizations

FOLDED = none_of("BatchNormalization")
normalized = After("Conv", NORMALIZE)


def prenormalized(attributes: str = "") -> str:
    return f"h = BatchNormalization(x, gain, offset, mean, var)  y = Conv{attributes}(h, w, b)"


CASES = [
    Case("square_weight", normalized(), FOLDED),
    *convolution_forms(normalized, FOLDED),
    *normalizations(normalized, FOLDED),
    Case("relu_in_between", layers(f"t = Conv(x, w, b)  h = Relu(t)  y = {NORMALIZE}")),
    Case(
        "statistics_for_each_pixel",
        model(
            """(float[2,2,2,2] x) => (y) {
                h = Conv(x, w)  y = BatchNormalization<spatial=0>(h, gain, gain, gain, gain)
            }""",
            w=weights(2, 2, 1, 1),
            gain=weights(2, 2, 2, positive=True),
            opset=8,
        ),
    ),
    Case("normalization_before", layers(prenormalized()), FOLDED),
    Case(
        "normalization_before_two_groups",
        layers(prenormalized("<group=2>"), (1, 4, 3, 3), (4, 2, 2, 2), channels=4),
        FOLDED,
    ),
    Case("normalization_before_padding", layers(prenormalized("<pads=[1,0,0,0]>"))),
    Case("normalization_before_same_padding", layers(prenormalized('<auto_pad="SAME_UPPER">'))),
]


@pattern()
def draw(g: Sketch) -> None:
    if g.rarely(4):
        conv(g, batchnorm(g, image(g)))
    else:
        batchnorm(g, conv(g, image(g)))
