"""Conv with dilations."""

from typing import Any

from onnx import ModelProto

from onnx_conformance.cases import (
    Case,
    ModelSource,
    Sketch,
    from_test_case,
    holds,
    model,
    pattern,
    weights,
)
from onnx_conformance.protos.walk import all_nodes

from .._shared.convolutions import conv, image


def _has_no_dilated_conv(result: ModelProto) -> bool:
    convs = (node for node in all_nodes(result.graph) if node.op_type == "Conv")
    written = (it for node in convs for it in node.attribute if it.name == "dilations")
    return all(set(it.ints) == {1} for it in written)


DENSE = holds("no Conv has a dilation", _has_no_dilated_conv)


def dilated(
    attributes: str = "dilations=[2,2]", x: str = "float[1,2,7,7]", op: str = "Conv", **changes: Any
) -> ModelSource:
    constants = {"w": weights(2, 2, 2, 2), "b": weights(2)}
    return model(f"({x} x) => (y) {{ y = {op}<{attributes}>(x, w, b) }}", **constants | changes)


CASES = [
    Case("equal_dilations", dilated(), DENSE),
    Case("unequal_dilations", dilated("dilations=[3,2], kernel_shape=[2,2]"), DENSE),
    Case("only_the_width_is_dilated", dilated("dilations=[1,2]"), DENSE),
    Case(
        "unequal_kernel_with_a_square_extent",
        dilated("dilations=[4,2]", w=weights(2, 2, 2, 3)),
        DENSE,
    ),
    Case("uneven_pads", dilated("dilations=[2,2], pads=[2,0,0,2]"), DENSE),
    Case("strides", dilated("dilations=[2,3], strides=[3,2]"), DENSE),
    Case("groups", dilated("dilations=[2,2], group=2", w=weights(2, 1, 3, 3)), DENSE),
    Case("auto_pad_is_valid", dilated('dilations=[2,2], auto_pad="VALID"', opset=9), DENSE),
    Case("kernel_has_one_tap", dilated(w=weights(2, 2, 1, 1)), DENSE),
    Case("one_spatial_axis", dilated("dilations=[3]", "float[2,2,8]", w=weights(2, 2, 3)), DENSE),
    Case(
        "three_spatial_axes",
        dilated("dilations=[1,1,2]", "float[1,2,3,3,3]", w=weights(2, 2, 2, 2, 2)),
        DENSE,
    ),
    Case(
        "float16_without_a_bias",
        model(
            "(float16[1,2,5] x) => (y) { y = Conv<dilations=[2]>(x, w) }",
            w=weights(2, 2, 2, dtype="float16"),
        ),
        DENSE,
    ),
    Case(
        "one_weight_at_several_dilations",
        model(
            """(float[1,2,7] x) => (a, b, c) {
                a = Conv<dilations=[2]>(x, w)  b = Conv<dilations=[3]>(x, w)  c = Conv(x, w)
            }""",
            w=weights(2, 2, 2),
        ),
        DENSE,
    ),
    Case("dilations_are_one", dilated("dilations=[1,1]")),
    Case("conv_transpose", dilated("dilations=[2,3], strides=[2,1]", op="ConvTranspose")),
    from_test_case("test_case_26", DENSE),
    from_test_case("test_case_26_distinct", DENSE),
]


@pattern()
def draw(g: Sketch) -> None:
    x = image(g, sizes=(1, 7))
    if g.rarely(4):
        conv(g, x)
        return
    sizes = x.shape[2:]
    dilations = [g.pick((2, 3, 1)) for _ in sizes]
    fitting = [(size - 1) // step + 1 for size, step in zip(sizes, dilations, strict=True)]
    kernel = [g.size(1, min(taps, 3)) for taps in fitting]
    pads = [g.integer(0, 2) for _ in sizes * 2] if g.flag() else None
    auto_pad = None if pads else g.maybe("VALID")
    conv(g, x, kernel, dilations=dilations, pads=pads, auto_pad=auto_pad)
