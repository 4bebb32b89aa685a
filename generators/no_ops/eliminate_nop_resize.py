"""Resize and Upsample to the size that an image has.

Whenever the shape stays, onnxruntime copies the input. So no case here crops, shifts by half a
pixel or scales by 1.2 within the same shape: onnxruntime would not compute what is specified.
"""

from typing import Any

import numpy as np

from onnx_conformance.cases import FLOAT32, Case, ModelSource, Sketch, Value, none_of, pattern

from .._shared.lapses import lapsing_in
from ._places import draw_inside, inside, places

GONE = none_of("Resize", "Upsample")
IMAGE = "float[1,2,3,4]"
ONES = [1.0, 1.0, 1.0, 1.0]
NOTHING = np.zeros(0, np.float32)
LINEAR = 'mode="linear"'
_COORDINATES = ("asymmetric", "align_corners", "pytorch_half_pixel", "half_pixel")
_ROUNDINGS = ("floor", "ceil", "round_prefer_ceil")


def scaled(scales: list[float], attributes: str = LINEAR, x: str = IMAGE) -> ModelSource:
    return inside(f'u = Resize<{attributes}>(t, "", scales)', x, scales=scales)


def sized(sizes: list[int], attributes: str = LINEAR, x: str = IMAGE) -> ModelSource:
    return inside(f'u = Resize<{attributes}>(t, "", "", sizes)', x, sizes=sizes)


CASES = [
    Case("scales_of_one", inside('u = Resize(t, "", scales)', IMAGE, scales=ONES), GONE),
    Case("same_sizes", sized([1, 2, 3, 4]), GONE),
    Case("cubic", scaled(ONES, 'mode="cubic"'), GONE),
    Case("aligned_corners", scaled(ONES, 'coordinate_transformation_mode="align_corners"'), GONE),
    Case("sizes_of_reversed_axes", sized([4, 3], "axes=[3,2]"), GONE),
    Case(
        "aspect_ratio_is_kept",
        sized([3, 4], 'keep_aspect_ratio_policy="not_larger"', "float[3,4]"),
        GONE,
    ),
    Case(
        "own_shape",
        inside('s = Shape(t)  u = Resize(t, "", "", s)', "float[1,2,H,W]", y="float[1,2,H,W]"),
        GONE,
    ),
    Case("opset_10", inside("u = Resize(t, scales)", IMAGE, scales=ONES, opset=10), GONE),
    Case("upsample", inside("u = Upsample(t, scales)", IMAGE, scales=ONES, opset=9), GONE),
    Case(
        "sizes_beside_empty_scales",
        inside("u = Resize(t, e, e, sizes)", IMAGE, e=NOTHING, sizes=[1, 2, 3, 4], opset=11),
        GONE,
    ),
    *places("Resize", '({}, "", scales)', "1,2,3,4", scales=ONES),
    Case("last_scale_is_two", scaled([1.0, 1.0, 1.0, 2.0])),
    Case("scale_truncates_to_one", scaled([1.0, 1.0, 1.0, 1.5])),
    Case("scale_below_one", scaled([1.0, 1.0, 1.0, 0.5])),
    Case("scale_just_below_one", scaled([1.0, 1.0, 1.0, 0.999999])),
    Case("scales_multiply_to_one", scaled([1.0, 1.0, 2.0, 0.5])),
    Case("unnamed_sizes_are_scaled", scaled([1.0, 1.0, 2.0, 2.0], x="float[1,2,?,?]")),
    Case("sizes_are_swapped", sized([1, 2, 4, 3])),
    Case("sizes_of_one", sized([1, 1, 1, 1], x="float[1,1,3,4]")),
    Case("axes_swap_the_sizes", sized([3, 4], "axes=[3,2]")),
    Case("all_axes_swap_the_sizes", sized([1, 2, 3, 4], "axes=[0,1,3,2]")),
    Case("scales_of_reversed_axes", scaled([1.0, 1.0, 1.0, 2.0], "axes=[0,1,3,2]")),
    Case(
        "aspect_ratio_enlarges",
        sized([3, 8], 'keep_aspect_ratio_policy="not_smaller"', "float[3,4]"),
    ),
    Case("symbolic_sizes_are_fixed", sized([1, 2, 3, 4], x="float[1,2,H,W]")),
    Case(
        "other_sizes_beside_empty_scales",
        inside("u = Resize(t, e, e, sizes)", IMAGE, e=NOTHING, sizes=[1, 2, 6, 4], opset=11),
    ),
    Case(
        "region_of_ones_beside_other_scales",
        inside("u = Resize(t, roi, scales)", "float[3,4]", roi=ONES, scales=[1.0, 2.0]),
    ),
]
CASES = lapsing_in(
    "symbolic_dimensions",
    CASES,
    "same_sizes",
    "sizes_of_reversed_axes",
    "aspect_ratio_is_kept",
    "sizes_beside_empty_scales",
)


def _sampling(g: Sketch) -> dict[str, Any]:
    """How a Resize of opset 11 or later reads its input."""
    mode = g.maybe("linear", "cubic", "nearest")
    is_cubic, can_filter = mode == "cubic", mode in ("linear", "cubic")
    return {
        "mode": mode,
        "coordinate_transformation_mode": g.maybe(*_COORDINATES),
        "nearest_mode": g.maybe(*_ROUNDINGS),
        "cubic_coeff_a": g.maybe(-0.5),
        "exclude_outside": g.maybe(1) if is_cubic else None,
        "extrapolation_value": g.maybe(2.0),
        "antialias": g.maybe(1) if can_filter and g.has("Resize", "antialias") else None,
    }


def _resize(g: Sketch, x: Value) -> Value:
    factors = [1] * x.rank
    if g.rarely(3):
        factors[g.pick((-1, -2))] = 2
    if not g.has("Resize", "sizes"):
        op = "Resize" if g.has("Resize") else "Upsample"
        return g.op(op, x, scales=np.array(factors, np.float32), mode=g.maybe("linear"))

    last_two = [x.rank - 2, x.rank - 1]
    axes = g.permutation(last_two) if g.has("Resize", "axes") and g.flag() else None
    resized = axes or range(x.rank)
    # Before opset 13, an input that is not needed is there all the same, and empty.
    unused = NOTHING if g.opset < 13 else None
    arguments = _sampling(g) | {"roi": NOTHING if g.rarely() else unused, "axes": axes}
    if g.flag():
        scales = np.array([factors[axis] for axis in resized], np.float32)
        return g.op("Resize", x, scales=scales, **arguments)
    sizes = [x.shape[axis] * factors[axis] for axis in resized]
    policy = g.maybe("not_larger", "not_smaller") if axes else None
    return g.op(
        "Resize", x, scales=unused, sizes=sizes, keep_aspect_ratio_policy=policy, **arguments
    )


@pattern()
def draw(g: Sketch) -> None:
    draw_inside(g, g.source(ranks=(4, 2), dtypes=FLOAT32, sizes=(2, 4)), _resize)
