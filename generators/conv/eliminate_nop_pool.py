"""Pools whose window is one pixel, or nearly."""

from onnx_conformance.cases import (
    Case,
    ModelSource,
    Sketch,
    from_test_case,
    model,
    none_of,
    pattern,
)

from .._shared.convolutions import average_pool, image, max_pool

GONE = none_of("MaxPool", "AveragePool")


def pooled(pool: str, x: str = "float[1,2,3,3]", opset: int = 18) -> ModelSource:
    return model(f"({x} x) => (y) {{ t = {pool}(x)  y = Neg(t) }}", opset=opset)


CASES = [
    Case("max_of_one_pixel", pooled("MaxPool<kernel_shape=[1,1]>"), GONE),
    Case("average_of_one_pixel", pooled("AveragePool<kernel_shape=[1,1]>"), GONE),
    Case(
        "defaults_written_out",
        pooled("MaxPool<kernel_shape=[1,1], strides=[1,1], pads=[0,0,0,0], ceil_mode=1>"),
        GONE,
    ),
    Case("dilated", pooled("MaxPool<kernel_shape=[1,1], dilations=[2,3]>"), GONE),
    Case("same_padding", pooled('AveragePool<kernel_shape=[1,1], auto_pad="SAME_UPPER">'), GONE),
    Case("one_spatial_axis", pooled("AveragePool<kernel_shape=[1]>", "float[1,2,3]", 9), GONE),
    Case("integers", pooled("MaxPool<kernel_shape=[1,1]>", "int8[1,2,3,3]"), GONE),
    Case(
        "from_input_to_output",
        model("(float[1,2,3] x) => (y) { y = MaxPool<kernel_shape=[1]>(x) }"),
        GONE,
    ),
    Case(
        "indices_are_unread",
        model("(float[1,2,3] x) => (y) { t, i = MaxPool<kernel_shape=[1]>(x)  y = Neg(t) }"),
        GONE,
    ),
    Case(
        "indices_are_an_output",
        model("(float[1,2,3] x) => (y, i) { t, i = MaxPool<kernel_shape=[1]>(x)  y = Neg(t) }"),
    ),
    Case("stride_along_one_axis", pooled("MaxPool<kernel_shape=[1,1], strides=[1,2]>")),
    Case("average_with_strides", pooled("AveragePool<kernel_shape=[1,1], strides=[2,2]>")),
    Case("kernel_of_1_by_2", pooled("MaxPool<kernel_shape=[1,2], pads=[0,0,0,1]>")),
    Case("kernel_of_2_by_1", pooled('AveragePool<kernel_shape=[2,1], auto_pad="SAME_LOWER">')),
    Case("lp_pool_takes_the_magnitude", pooled("LpPool<kernel_shape=[1,1]>")),
    Case("global_average_of_one_row", pooled("GlobalAveragePool", "float[1,2,1,3]")),
    Case("global_lp_pool_of_one_pixel", pooled("GlobalLpPool", "float[2,3,1,1]")),
    from_test_case("test_case_14", GONE),
    from_test_case("test_case_14_distinct", GONE),
]


@pattern()
def draw(g: Sketch) -> None:
    x = image(g)
    pool = g.pick((max_pool, average_pool))
    y = pool(g, x, None if g.rarely(4) else [1] * (x.rank - 2))
    if g.flag():
        g.op("Neg", y)
