"""Conv after Conv."""

from typing import Any

from onnx_conformance.cases import (
    Case,
    ModelSource,
    Sketch,
    at_most,
    from_test_case,
    pattern,
    weights,
)

from .._shared.convolutions import conv, image
from .._shared.rounding import far_from_zero
from ._layers import layers

ONE_CONV = at_most(Conv=1)
TWINS_MERGED = ["eliminate_common_subexpressions"]


def two_convs(
    first: str = "(x, w, a)", second: str = "(h, v, b)", channels: int = 3, **changes: Any
) -> ModelSource:
    changes.setdefault("v", weights(3, 3, 1, 1))
    if "a)" in first:
        changes["a"] = weights(channels)
    return layers(f"h = Conv{first}  y = Conv{second}", channels=channels, **changes)


def grouped(first: int, second: int) -> ModelSource:
    return two_convs(
        f"<group={first}>(x, w, a)",
        f"<group={second}>(h, v, b)",
        channels=4,
        x=(1, 4, 3, 3),
        w=(4, 4 // first, 1, 2),
        v=weights(4, 4 // second, 1, 1),
    )


CASES = [
    Case("square_weights", two_convs(), ONE_CONV),
    Case("fewer_filters", two_convs(v=weights(2, 3, 1, 1), b=weights(2)), ONE_CONV),
    Case("first_has_no_bias", two_convs(first="(x, w)"), ONE_CONV),
    Case("second_has_no_bias", two_convs(second="(h, v)"), ONE_CONV),
    Case("neither_has_a_bias", two_convs("(x, w)", "(h, v)"), ONE_CONV),
    Case(
        "first_has_strides_dilations_and_pads",
        two_convs("<strides=[2,1], dilations=[1,2], pads=[1,0,0,1]>(x, w, a)"),
        ONE_CONV,
    ),
    Case("first_has_same_padding", two_convs('<auto_pad="SAME_LOWER">(x, w, a)'), ONE_CONV),
    Case("second_has_same_padding", two_convs(second='<auto_pad="SAME_UPPER">(h, v)'), ONE_CONV),
    Case("second_is_dilated", two_convs(second="<dilations=[2,2]>(h, v, b)"), ONE_CONV),
    Case("both_have_two_groups", grouped(2, 2), ONE_CONV),
    Case("first_has_two_groups", grouped(2, 1), ONE_CONV),
    Case("second_is_depthwise", grouped(1, 4), ONE_CONV),
    Case("two_groups_then_depthwise", grouped(2, 4), ONE_CONV),
    Case("one_spatial_axis", two_convs(x=(1, 3, 4), w=(3, 3, 2), v=weights(3, 3, 1)), ONE_CONV),
    Case("depthwise_separable", grouped(4, 1)),
    Case("second_has_strides", two_convs(second="<strides=[1,2]>(h, v, b)")),
    Case("second_has_pads", two_convs(second="<pads=[0,0,1,0]>(h, v, b)")),
    Case("second_kernel_is_1_by_2", two_convs(v=weights(3, 3, 1, 2))),
    Case("second_kernel_is_2_by_1", two_convs(v=weights(3, 3, 2, 1))),
    Case(
        "first_is_1_by_1_and_second_pads",
        two_convs(second="<pads=[1,1,0,0]>(h, v, b)", w=(3, 3, 1, 1), v=weights(3, 3, 2, 2)),
    ),
    Case("first_is_the_second_weight", two_convs(second="(v, h)", x=(3, 3, 2, 2))),
    Case(
        "relu_in_between",
        layers("h = Conv(x, w)  r = Relu(h)  y = Conv(r, v)", v=weights(3, 3, 1, 1)),
    ),
    from_test_case("test_case_04", ONE_CONV, after=TWINS_MERGED),
    from_test_case("test_case_04_distinct", ONE_CONV, after=TWINS_MERGED),
    Case(
        "first_bias_removes_a_large_offset",
        far_from_zero(
            "h = Conv(x, u, b)  y = Conv(h, v)", u=[[[1.0], [0.0]]], b=[-16e6], v=[[[0.3]]]
        ),
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    y = conv(g, image(g))
    pointwise = [1] * (y.rank - 2)
    if g.rarely(3):
        conv(g, y, g.maybe(pointwise))
    else:
        conv(g, y, pointwise, strides=None, pads=None)
