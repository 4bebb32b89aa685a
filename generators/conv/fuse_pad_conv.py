"""Pad before Conv, and before its relatives whose padding means something else."""

from typing import Any

import numpy as np

from onnx_conformance.cases import Case, ModelSource, Sketch, model, pattern, weights

from .._shared.convolutions import conv, image
from ._layers import layers
from ._padding import FUSED, UNEVEN, Padded, pad, pad_forms

padded = Padded("Conv", "(t, w, b)")


def quantized(call: str, **constants: Any) -> ModelSource:
    return model(
        f"(uint8[1,1,3,3] x) => (y) {{ t = Pad(x, p)  y = {call} }}",
        **{"p": UNEVEN, "w": weights(1, 1, 2, 2, dtype="uint8")} | constants,
    )


CASES = [
    Case("uneven_pads", padded(), FUSED),
    *pad_forms(padded),
    Case("conv_has_its_own_pads", padded("pads=[0,2,1,1]"), FUSED),
    Case("pads_wider_than_the_kernel", padded(p=[0, 0, 3, 0, 0, 0, 0, 2]), FUSED),
    Case("dilations_and_groups", padded("dilations=[2,1], group=3", w=(3, 1, 2, 2)), FUSED),
    Case("one_spatial_axis", padded(x=(1, 3, 4), w=(3, 3, 2), p=[0, 0, 2, 0, 0, 1]), FUSED),
    Case(
        "three_spatial_axes",
        padded(x=(1, 3, 2, 2, 2), w=(3, 3, 1, 2, 1), p=[0, 0, 1, 0, 2, 0, 0, 0, 1, 0]),
        FUSED,
    ),
    Case("weight_at_run_time", padded(fed="float[3,3,2,2] w"), FUSED),
    Case(
        "two_pads_in_a_row",
        layers("s = Pad(x, p)  t = Pad(s, p)  y = Conv(t, w)", (1, 3, 2, 2), p=UNEVEN),
        FUSED,
    ),
    Case(
        "pad_feeds_two_convs",
        layers("t = Pad(x, p)  h = Conv(t, w)  k = Conv(t, w, b)  y = Mul(h, k)", p=UNEVEN),
        FUSED,
    ),
    Case(
        "padded_tensor_is_the_weight",
        layers("t = Pad(x, p)  y = Conv(w, t)", (1, 3, 2, 2), (1, 3, 4, 4), p=UNEVEN),
    ),
    Case(
        "padded_tensor_is_input_and_weight",
        layers("t = Pad(x, p)  y = Conv(t, t)", (1, 3, 2, 2), p=UNEVEN),
    ),
    Case(
        "cast_in_between",
        layers(
            "s = Pad(x, p)  t = Cast<to=1>(s)  y = Conv(t, v)",
            dtype="float64",
            p=UNEVEN,
            v=weights(1, 3, 2, 2),
        ),
    ),
    Case("same_padding_with_strides", padded('auto_pad="SAME_LOWER", strides=[2,2]')),
    # Its pads crop the output.
    Case("conv_transpose", Padded("ConvTranspose", "(t, w, b)")()),
    # These pad with the zero point.
    Case("conv_integer", quantized("ConvInteger(t, w)")),
    Case("conv_integer_with_zero_point", quantized("ConvInteger(t, w, z)", z=np.uint8(7))),
    Case(
        "qlinear_conv_with_zero_point",
        quantized("QLinearConv(t, s, z, w, s, o, s, z)", s=0.1, z=np.uint8(90), o=np.uint8(0)),
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    conv(g, pad(g, image(g)))
