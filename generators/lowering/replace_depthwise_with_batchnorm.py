"""Conv with a group for each channel."""

from typing import Any

from onnx_conformance.cases import (
    Case,
    ModelSource,
    Sketch,
    from_test_case,
    model,
    none_of,
    pattern,
    weights,
)

from .._shared.convolutions import conv, image

REPLACED = none_of("Conv")


def depthwise(
    attributes: str = "group=3", x: str = "float[2,3,3,3]", **changes: Any
) -> ModelSource:
    constants = {"w": weights(3, 1, 1, 1), "b": weights(3)}
    return model(f"({x} x) => (y) {{ y = Conv<{attributes}>(x, w, b) }}", **constants | changes)


def unbiased(call: str, x: str, w: Any) -> ModelSource:
    return model(f"({x} x) => (y) {{ y = {call}(x, w) }}", w=w)


CASES = [
    Case("with_a_bias", depthwise(), REPLACED),
    Case("without_a_bias", unbiased("Conv<group=3>", "float[2,3,3]", weights(3, 1, 1)), REPLACED),
    Case("one_channel", unbiased("Conv", "float[2,1,3,3]", weights(1, 1, 1, 1)), REPLACED),
    Case("three_spatial_axes", depthwise(x="float[1,3,2,2,3]", w=weights(3, 1, 1, 1, 1)), REPLACED),
    Case("dilations_change_nothing", depthwise("group=3, dilations=[2,3]"), REPLACED),
    Case("auto_pad_adds_nothing", depthwise('group=3, auto_pad="SAME_UPPER"'), REPLACED),
    Case(
        "defaults_are_written_in_opset_9",
        depthwise("group=3, kernel_shape=[1,1], strides=[1,1], pads=[0,0,0,0]", opset=9),
        REPLACED,
    ),
    Case(
        "float16",
        unbiased("Conv<group=3>", "float16[2,3,3]", weights(3, 1, 1, dtype="float16")),
        REPLACED,
    ),
    Case("stride_along_the_width", depthwise("group=3, strides=[1,2]")),
    Case("pads_at_the_end", depthwise("group=3, pads=[0,0,0,1]")),
    Case("pads_make_up_for_the_strides", depthwise("group=3, strides=[2,2], pads=[1,1,1,1]")),
    Case("two_filters_a_channel", depthwise(w=weights(6, 1, 1, 1), b=weights(6))),
    Case("one_channel_feeds_every_filter", depthwise("group=1", "float[2,1,3,3]")),
    Case("symbolic_channel_feeds_every_filter", depthwise("group=1", "float[2,C,3,3]")),
    Case("channels_are_mixed", depthwise("group=1", w=weights(3, 3, 1, 1))),
    Case("two_channels_a_group", depthwise(x="float[2,6,3,3]", w=weights(3, 2, 1, 1))),
    Case("wide_kernel_without_kernel_shape", depthwise(w=weights(3, 1, 1, 3))),
    Case(
        "wide_kernel_keeps_the_shape",
        depthwise('group=3, auto_pad="SAME_UPPER"', w=weights(3, 1, 3, 1)),
    ),
    from_test_case("test_case_00", REPLACED),
    from_test_case("test_case_00_distinct", REPLACED),
    from_test_case("test_case_27", REPLACED),
    from_test_case("test_case_27_distinct", REPLACED),
    Case(
        "opset_6",
        model("(float[1,2,3] x) => (y) { y = Conv<group=2>(x, w) }", w=weights(2, 1, 1), opset=6),
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    x = image(g)
    channels = x.shape[1]
    kernel = None if g.rarely() else [1] * (x.rank - 2)
    if g.rarely(4):
        conv(g, x, kernel, group=g.maybe(channels))
    else:
        conv(g, x, kernel, group=channels, filters=channels)
