"""BatchNormalization after a ConvTranspose."""

from onnx_conformance.cases import Case, Sketch, none_of, pattern

from .._shared.convolutions import conv_transpose, image
from .._shared.draws import batchnorm
from ._layers import NORMALIZE, After, convolution_forms, layers, normalizations

FOLDED = none_of("BatchNormalization")
normalized = After("ConvTranspose", NORMALIZE)

CASES = [
    Case("square_weight", normalized(), FOLDED),
    *convolution_forms(normalized, FOLDED),
    *normalizations(normalized, FOLDED),
    Case(
        "normalization_before",
        layers(
            "h = BatchNormalization(x, gain, offset, mean, var)  y = ConvTranspose(h, w, b)",
            (1, 3, 2, 2),
        ),
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    batchnorm(g, conv_transpose(g, image(g)))
