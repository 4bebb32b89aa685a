"""AveragePool with a kernel about as large as the map."""

from typing import Any

from onnx_conformance.cases import (
    Case,
    ModelSource,
    Sketch,
    at_most,
    from_test_case,
    model,
    none_of,
    pattern,
)

from .._shared.convolutions import average_pool, image
from .._shared.lapses import needing_static_sizes

REPLACED = none_of("AveragePool")


def pooled(attributes: str, x: str = "float[2,2,3,3]", **settings: Any) -> ModelSource:
    return model(f"({x} x) => (y) {{ y = AveragePool<{attributes}>(x) }}", **settings)


def whole(attributes: str, **settings: Any) -> ModelSource:
    return pooled(f"kernel_shape=[3,3], {attributes}", **settings)


CASES = needing_static_sizes(
    Case("kernel_covers_the_map", pooled("kernel_shape=[3,4]", "float[2,2,3,4]"), REPLACED),
    Case("one_spatial_axis", pooled("kernel_shape=[4]", "float[2,3,4]"), REPLACED),
    Case("three_spatial_axes", pooled("kernel_shape=[2,3,2]", "float[1,2,2,3,2]"), REPLACED),
    Case("strides_and_ceil_mode_change_nothing", whole("strides=[2,3], ceil_mode=1"), REPLACED),
    Case("pads_are_zero", whole("pads=[0,0,0,0], count_include_pad=1", opset=9), REPLACED),
    Case("dilations_are_one", whole("dilations=[1,1]", opset=19), REPLACED),
    Case("auto_pad_adds_nothing", whole('auto_pad="SAME_UPPER", strides=[3,3]'), REPLACED),
    Case("symbolic_batch_and_channels", pooled("kernel_shape=[3,3]", "float[N,C,3,3]"), REPLACED),
    Case("empty_batch", pooled("kernel_shape=[3,3]", "float[0,2,3,3]"), REPLACED),
    Case("kernel_covers_only_the_height", pooled("kernel_shape=[3,2]")),
    Case("kernel_covers_only_the_width", pooled("kernel_shape=[2,3]")),
    Case("only_window_leaves_out_the_border", pooled("kernel_shape=[2,2], strides=[2,2]")),
    Case(
        "only_window_leaves_out_the_depth",
        pooled("kernel_shape=[2,2,2], strides=[2,2,2]", "float[1,2,2,2,3]"),
    ),
    Case("pads_make_more_windows", whole("pads=[1,1,1,1]")),
    Case("pads_shift_the_only_window", whole("pads=[1,1,0,0], strides=[3,3]")),
    Case("padding_is_counted", pooled("kernel_shape=[4,4], pads=[0,0,1,1], count_include_pad=1")),
    Case("auto_pad_makes_more_windows", whole('auto_pad="SAME_LOWER"')),
    Case("dilated_window_spans_the_map", pooled("kernel_shape=[2,2], dilations=[2,2]", opset=19)),
    Case("symbolic_map", pooled("kernel_shape=[2,2]", "float[1,2,H,W]")),
    Case("max_pool", model("(float[2,2,3,3] x) => (y) { y = MaxPool<kernel_shape=[3,3]>(x) }")),
    from_test_case("test_case_25", at_most(AveragePool=1)),
    from_test_case("test_case_25_distinct", at_most(AveragePool=1)),
)


@pattern()
def draw(g: Sketch) -> None:
    x = image(g)
    average_pool(g, x, kernel=None if g.rarely(4) else x.shape[2:])
