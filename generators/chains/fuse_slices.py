"""Slice after Slice."""

from typing import Any

import numpy as np

from onnx_conformance.cases import NUMBERS, Case, ModelSource, Sketch, at_most, model, pattern

from .._shared.lapses import lapsing_in
from .._shared.layout import slice_of
from ._links import links

ONE = at_most(Slice=1)
END, BEFORE_THE_START = 2**63 - 1, -(2**63)
ROLES = ("starts", "ends", "axes", "steps")

Cut = dict[str, Any]


def cut(starts: Any, ends: Any, axes: Any = None, steps: Any = None, index: Any = np.int64) -> Cut:
    given = dict(zip(ROLES, (starts, ends, axes, steps), strict=True))
    return {name: np.array(it, index, ndmin=1) for name, it in given.items() if it is not None}


def slices(*cuts: Cut, x: str = "float[8,8]") -> ModelSource:
    nodes = []
    constants: Cut = {}
    for given, old, new in links(cuts):
        constants |= {f"{new}_{role}": value for role, value in given.items()}
        roles = ROLES[: 1 + max(map(ROLES.index, given))]
        operands = ", ".join(f"{new}_{role}" if role in given else '""' for role in roles)
        nodes.append(f"{new} = Slice({old}, {operands})")
    return model(f"({x} x) => (y) {{ {'  '.join(nodes)} }}", **constants)


CASES = [
    Case("two_axes", slices(cut(1, 5, 0, 1), cut(2, 6, 1, 1)), ONE),
    Case("two_axes_with_steps", slices(cut(1, 8, 1, 2), cut(7, 0, 0, -2)), ONE),
    Case("only_the_first_has_steps", slices(cut(0, 8, 0, 2), cut(2, 6, 1)), ONE),
    Case("only_the_second_has_steps", slices(cut(2, 6, 0), cut(0, 8, 1, 2)), ONE),
    Case("first_has_default_axes", slices(cut(1, 5), cut(2, 6, 1)), ONE),
    Case("both_have_default_axes", slices(cut([1, 2], [7, 8]), cut(2, 5)), ONE),
    Case("steps_without_axes", slices(cut(1, 8, steps=2), cut(2, 6, 1, 1)), ONE),
    Case("int32_then_int64", slices(cut(1, 5, 0, 1, np.int32), cut(2, END, 1, 1)), ONE),
    Case("int32_in_both", slices(cut(1, 5, 0, 1, np.int32), cut(2, 6, 1, 1, np.int32)), ONE),
    Case("one_axis", slices(cut(2, 7, 1, 1), cut(1, 4, 1, 1)), ONE),
    Case("one_axis_from_both_ends", slices(cut(2, 7, -1, 1), cut(1, 4, 1, 1)), ONE),
    Case("second_axis_is_negative", slices(cut(2, 7, 0, 1), cut(1, 4, -2, 1)), ONE),
    Case("axes_overlap", slices(cut([1, 2], [7, 8], [1, 0], [1, 1]), cut(1, 3, 1, 1)), ONE),
    Case("second_ends_past_the_first", slices(cut(1, 4, 0, 1), cut(1, 6, 0, 1)), ONE),
    Case("bounds_from_the_end", slices(cut(-7, -2, 0, 1), cut(-3, -1, 0, 1)), ONE),
    Case("both_run_to_the_end", slices(cut(1, END, 0, 1), cut(2, END, 0, 1)), ONE),
    Case("steps_multiply", slices(cut(1, 16, 0, 2), cut(1, 8, 0, 3), x="float[16]"), ONE),
    Case("backward_then_forward", slices(cut(6, 0, 0, -1), cut(1, 4, 0, 1)), ONE),
    Case("backward_to_index_zero", slices(cut(0, 5, 0, 1), cut(-1, BEFORE_THE_START, 0, -2)), ONE),
    Case("backward_twice", slices(cut(6, -9, 0, -1), cut(-2, -9, 0, -2)), ONE),
    Case("nothing_is_left", slices(cut(1, 3, 0, 1), cut(4, 6, 0, 1)), ONE),
    Case("one_symbolic_axis", slices(cut(1, END, 0, 2), cut(1, 3, 0, 1), x="float[N,2]"), ONE),
    Case(
        "three_axes",
        slices(cut(1, 3, 0, 1), cut(0, 2, 2, 1), cut(2, 4, 1, 1), x="float[4,4,4]"),
        ONE,
    ),
    Case(
        "attributes_in_opset_9",
        model(
            """(float[8,8] x) => (y) {
                t = Slice<starts=[1, 2], ends=[7, 99]>(x)
                y = Slice<starts=[1], ends=[-1], axes=[1]>(t)
            }""",
            opset=9,
        ),
        ONE,
    ),
    Case(
        "two_slices_read_the_first",
        model(
            """(float[8,8] x) => (y, z) {
                t = Slice(x, one, five, zero, one)
                y = Slice(t, zero, five, one, one)  z = Slice(t, one, five, one, one)
            }""",
            zero=[0],
            one=[1],
            five=[5],
        ),
        at_most(Slice=2),
    ),
    Case("symbolic_axis_from_the_end", slices(cut(-2, END, 0, 1), cut(0, 1, 0, 1), x="float[N,2]")),
    Case("symbolic_axis_to_the_end", slices(cut(0, 9, 0, 1), cut(0, -1, 0, 1), x="float[N,2]")),
    Case("symbolic_axis_backward", slices(cut(9, 0, 0, -1), cut(0, 2, 0, 1), x="float[N,2]")),
]
CASES = lapsing_in(
    "symbolic_dimensions",
    CASES,
    "bounds_from_the_end",
    "backward_then_forward",
    "backward_to_index_zero",
    "backward_twice",
    "attributes_in_opset_9",
)


@pattern()
def draw(g: Sketch) -> None:
    y = g.source(ranks=[2, 1, 3], dtypes=NUMBERS, sizes=(2, 8))
    for _ in range(g.pick((2, 2, 3))):
        y = slice_of(g, y)
