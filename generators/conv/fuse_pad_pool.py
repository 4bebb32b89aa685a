"""Pad before a pool."""

from math import inf

from onnx_conformance.cases import Case, Sketch, model, pattern

from .._shared.convolutions import average_pool, image, max_pool
from ._padding import FUSED, UNEVEN, Padded, pad, pad_forms

averaged = Padded("AveragePool", "(t)", ["kernel_shape=[2,2]"])
widely_averaged = Padded("AveragePool", "(t)", ["kernel_shape=[3,3]"])
largest = Padded("MaxPool", "(t)", ["kernel_shape=[2,2]"])
FILLED = "(x, p, fill)"
ROUNDED_UP = "strides=[2,2], ceil_mode=1"
AT_THE_END = [0, 0, 0, 0, 0, 0, 1, 1]

CASES = [
    Case("zeros_before_average", averaged(), FUSED),
    *pad_forms(averaged),
    Case("average_that_leaves_out_padding", averaged("count_include_pad=0"), FUSED),
    Case("own_pads_are_counted", widely_averaged("pads=[1,1,0,1], count_include_pad=1"), FUSED),
    Case("dilated_average", averaged("dilations=[2,1]", opset=19), FUSED),
    Case("minus_infinity_before_max", largest(pad=FILLED, fill=-inf), FUSED),
    Case("own_pads_are_not_counted", widely_averaged("pads=[1,1,0,1]")),
    Case("pads_as_wide_as_the_kernel", averaged(p=[0, 0, 0, 0, 0, 0, 0, 2])),
    Case("joint_pads_as_wide_as_the_kernel", averaged("pads=[1,0,0,0], count_include_pad=1")),
    Case("ceil_mode_window_starts_in_the_pad", averaged(ROUNDED_UP, p=AT_THE_END)),
    Case("minus_infinity_before_average", averaged(pad=FILLED, fill=-inf)),
    Case("zeros_before_max", largest()),
    Case("explicit_zeros_before_max", largest(pad=FILLED, fill=0.0)),
    Case("zeros_as_attribute_before_max", largest(pad=f"<pads={UNEVEN}>(x)", opset=10)),
    Case("negative_fill_before_max", largest(pad=FILLED, fill=-0.25)),
    Case("max_in_ceil_mode", largest(ROUNDED_UP, FILLED, p=AT_THE_END, fill=-inf)),
    Case(
        "dilated_max_sees_only_padding",
        model(
            """(float[1,1,1] x) => (y) {
                t = Pad(x, p, fill)  m = MaxPool<kernel_shape=[2], dilations=[2]>(t)  y = IsInf(m)
            }""",
            p=[0, 0, 1, 0, 0, 1],
            fill=-inf,
        ),
    ),
    Case(
        "indices_of_max",
        model(
            """(float[1,1,3,3] x) => (y, i) {
                t = Pad(x, p, fill)  y, i = MaxPool<kernel_shape=[2,2]>(t)
            }""",
            p=UNEVEN,
            fill=-inf,
        ),
    ),
    Case(
        "indices_of_max_over_no_negative_pixel",
        model(
            """(float[1,1,3,3] x) => (y, i) {
                e = Exp(x)  t = Pad(e, p)  y, i = MaxPool<kernel_shape=[2,2]>(t)
            }""",
            p=UNEVEN,
        ),
    ),
    Case("zeros_before_global_average", Padded("GlobalAveragePool", "(t)")()),
    Case("zeros_before_lp_pool", Padded("LpPool", "(t)", ["kernel_shape=[2,2]"])()),
]


@pattern()
def draw(g: Sketch) -> None:
    x = image(g, sizes=(2, 4))
    pool, fill = g.pick([(average_pool, 0.0)] * 3 + [(max_pool, -inf), (max_pool, 0.0)])
    padded = pad(g, x, fill)
    if g.rarely(3):
        pool(g, padded)
    else:
        pool(g, padded, [min(size, 3) for size in padded.shape[2:]], pads=None, ceil_mode=None)
