"""A Slice that keeps everything, and ones that only keep the shape or only seem to."""

from typing import Any

import numpy as np

from onnx_conformance.cases import NUMBERS, Case, ModelSource, Sketch, Value, none_of, pattern

from .._shared.lapses import lapsing_in
from .._shared.layout import slice_of
from ._places import draw_inside, inside, places

GONE = none_of("Slice")
END = 2**63 - 1
SLICE = "u = Slice(t, starts, ends, axes, steps)"
BY_DEFAULT = "u = Slice(t, starts, ends)"


def cut(start: int, end: int, step: int = 1, axis: int = 1, **settings: Any) -> ModelSource:
    return inside(SLICE, starts=[start], ends=[end], axes=[axis], steps=[step], **settings)


def chosen(name: str, other: int, y: str = "float[?,?]", **changes: Any) -> ModelSource:
    """One argument is that of a no-op or `other`, as an input decides."""
    bounds = {"starts": [0], "ends": [3], "axes": [1], "steps": [1]} | changes
    step = f"{name} = Where(flag, plain, other)  {SLICE}"
    plain = bounds.pop(name)
    return inside(step, "float[4,3]", "bool flag", y, plain=plain, other=[other], **bounds)


CASES = [
    Case("to_the_largest_integer", cut(0, END), GONE),
    Case("to_the_size", cut(0, 3), GONE),
    Case("past_both_ends", cut(-5, 5), GONE),
    Case("from_minus_the_size", cut(-3, 3, axis=-1), GONE),
    Case("symbolic_axis", cut(0, END, x="float[3,N]"), GONE),
    Case("reversed_axis_of_size_one", cut(-1, -END, -1, x="float[3,1]"), GONE),
    Case("default_axes", inside(BY_DEFAULT, "float[2,3]", starts=[0, 0], ends=[2, 3]), GONE),
    Case(
        "int32_bounds",
        inside(
            BY_DEFAULT,
            "float[N,3]",
            starts=np.array([0], np.int32),
            ends=np.array([2**31 - 1], np.int32),
        ),
        GONE,
    ),
    Case(
        "axes_have_an_empty_name",
        inside('u = Slice(t, starts, ends, "", steps)', starts=[0], ends=[3], steps=[1]),
        GONE,
    ),
    Case("bounds_as_attributes", inside("u = Slice<starts=[0], ends=[3]>(t)", opset=9), GONE),
    *places("Slice", "({}, starts, ends)", starts=[0], ends=[END]),
    Case("reversal_keeps_the_shape", cut(-1, -END, -1)),
    Case("reversal_of_a_symbolic_axis", cut(END, -END, -1, x="float[3,N]")),
    Case("reversal_from_within_a_symbolic_axis", cut(1, -END, -1, x="float[3,N]")),
    Case(
        "end_is_another_symbol",
        inside(
            f"ends = Shape(other)  {BY_DEFAULT}",
            "float[N]",
            "float[M] other",
            "float[?]",
            starts=[0],
        ),
    ),
    Case("every_other_element", cut(0, END, 2)),
    Case("from_the_second", cut(1, END)),
    Case("from_minus_one", cut(-1, END)),
    Case("to_minus_one", cut(0, -1)),
    Case("one_short", cut(0, 2)),
    Case("to_zero", cut(0, 0)),
    Case("size_of_another_axis", cut(0, 2, x="float[2,3]")),
    Case("size_of_another_axis_from_the_back", cut(0, 2, axis=-2, x="float[3,2]")),
    Case("end_that_a_symbol_may_pass", cut(0, 2, x="float[3,N]")),
    Case("end_that_an_unnamed_size_may_pass", cut(0, 2, x="float[3,?]")),
    Case("start_that_a_symbol_may_pass", cut(-2, END, x="float[3,N]")),
    Case("to_minus_one_of_an_unnamed_size", cut(0, -1, x="float[3,?]")),
    Case("second_axis_is_cut", inside(BY_DEFAULT, starts=[0, 1], ends=[END, END])),
    Case("first_axis_is_cut", inside(BY_DEFAULT, starts=[0, 0], ends=[2, END])),
    Case(
        "second_axis_is_reversed",
        inside(SLICE, starts=[0, -1], ends=[END, -END], axes=[0, 1], steps=[1, -1]),
    ),
    Case(
        "axes_out_of_order",
        inside(SLICE, "float[2,3]", starts=[0, 0], ends=[2, 3], axes=[1, 0], steps=[1, 1]),
    ),
    Case(
        "step_beside_axes_with_an_empty_name",
        inside('u = Slice(t, starts, ends, "", steps)', starts=[0], ends=[END], steps=[2]),
    ),
    Case("cut_as_attributes", inside("u = Slice<starts=[0], ends=[-1], axes=[1]>(t)", opset=9)),
    Case("start_at_run_time", chosen("starts", 1)),
    Case("end_at_run_time", chosen("ends", 2)),
    Case("axis_at_run_time", chosen("axes", 0)),
    Case("step_at_run_time", chosen("steps", 2, ends=[END])),
]
CASES = lapsing_in(
    "symbolic_dimensions",
    CASES,
    "to_the_size",
    "past_both_ends",
    "from_minus_the_size",
    "reversed_axis_of_size_one",
    "default_axes",
    "axes_have_an_empty_name",
    "bounds_as_attributes",
)


def _whole_slice(g: Sketch, x: Value) -> Value:
    axes = g.subset(range(x.rank), at_least=1)
    sizes = [x.shape[axis] for axis in axes]
    starts = [g.pick((0, 0, -size, -size - 2, -END)) for size in sizes]
    ends = [g.pick((size, END, size + 2, 2**31 - 1)) for size in sizes]
    steps = [1] * len(axes) if g.has("Slice", "steps") and g.flag() else None
    if steps and g.rarely(4):
        starts[-1], ends[-1], steps[-1] = g.pick([(-1, -END, -1), (0, END, 2)])
    written = [g.axis(axis, x.rank) for axis in axes]
    return g.op("Slice", x, starts=starts, ends=ends, axes=written, steps=steps)


@pattern()
def draw(g: Sketch) -> None:
    draw_inside(g, g.source(dtypes=NUMBERS), g.pick((_whole_slice, _whole_slice, slice_of)))
