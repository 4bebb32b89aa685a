"""ReduceMean, alone or after a Transpose."""

from typing import Any

from onnx_conformance.cases import (
    FLOATS,
    Case,
    ModelSource,
    Sketch,
    from_test_case,
    model,
    none_of,
    pattern,
)

from .._shared.layout import reduction, transpose

REPLACED = none_of("ReduceMean")
NHWC = "<perm=[0,2,3,1]>"


def mean(call: str = "ReduceMean(x, axes)", x: str = "float[3,3,3,3]", **given: Any) -> ModelSource:
    return model(f"({x} x) => (y) {{ y = {call} }}", **given)


def mean_of_transposed(perm: str, axes: list[int], keepdims: int = 1) -> ModelSource:
    return model(
        f"""(float[3,3,3,3] x) => (y) {{
            t = Transpose{perm}(x)  y = ReduceMean<keepdims={keepdims}>(t, axes)
        }}""",
        axes=axes,
    )


CASES = [
    Case("channels_last", mean_of_transposed(NHWC, [1, 2], keepdims=0), REPLACED),
    Case("channels_last_keeps_the_axes", mean_of_transposed(NHWC, [1, 2]), REPLACED),
    Case("transpose_reverses_the_axes", mean_of_transposed("", [0, 1], keepdims=0), REPLACED),
    Case("transposed_to_channels_first", mean_of_transposed("<perm=[0,3,1,2]>", [2, 3]), REPLACED),
    Case("axes_are_kept_by_default", mean(axes=[2, 3]), REPLACED),
    Case("negative_axes_out_of_order", mean(axes=[-1, -2]), REPLACED),
    Case(
        "batch_of_one_is_not_squeezed",
        mean("ReduceMean<keepdims=0>(x, axes)", "float[1,1,3,2]", axes=[2, 3]),
        REPLACED,
    ),
    Case("axes_are_an_attribute", mean("ReduceMean<axes=[2,3], keepdims=0>(x)", opset=9), REPLACED),
    Case("one_spatial_axis", mean(x="float16[3,3,3]", axes=[-1]), REPLACED),
    Case("three_spatial_axes", mean(x="float[2,2,2,2,2]", axes=[2, 3, 4]), REPLACED),
    Case("empty_batch", mean(x="float[0,3,3,3]", axes=[2, 3]), REPLACED),
    Case("only_the_width", mean(axes=[3])),
    Case("channels_too", mean(axes=[1, 2, 3])),
    Case("channels_last_without_a_transpose", mean("ReduceMean<keepdims=0>(x, axes)", axes=[1, 2])),
    Case("other_transpose", mean_of_transposed("<perm=[0,3,1,2]>", [1, 2], keepdims=0)),
    Case("two_of_three_spatial_axes", mean(x="float[2,2,2,2,2]", axes=[2, 3])),
    Case("last_two_axes_of_rank_3", mean(x="float[3,3,3]", axes=[-2, -1])),
    Case("every_axis_by_default", mean("ReduceMean(x)")),
    Case("no_axis_of_a_matrix", mean("ReduceMean<noop_with_empty_axes=1>(x)", "float[3,3]")),
    Case("four_spatial_axes", mean(x="float[1,2,2,2,2,2]", axes=[2, 3, 4, 5])),
    Case("no_channels", mean(x="float[2,0,3,3]", axes=[2, 3])),
    Case("float64", mean(x="double[2,2,3,3]", axes=[2, 3])),
    Case("integers", mean(x="int32[2,2,1,1]", axes=[2, 3])),
    Case("sum_instead_of_mean", mean("ReduceSum(x, axes)", axes=[2, 3])),
    from_test_case("test_case_28", REPLACED),
    from_test_case("test_case_28_distinct", REPLACED),
]


@pattern()
def draw(g: Sketch) -> None:
    x = g.source(ranks=[4, 4, 3, 5], dtypes=FLOATS)
    order = list(range(x.rank))
    if g.flag():
        order = g.permutation(order) if g.flag() else [0, *order[2:], 1]
        x = transpose(g, x) if g.rarely(4) else g.op("Transpose", x, perm=order)
    spatial = [position for position, axis in enumerate(order) if axis >= 2]
    reduction(g, x, axes=None if g.rarely(4) else g.permutation(spatial))
