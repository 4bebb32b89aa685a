"""A ScatterND that overwrites everything or nothing."""

from typing import Any

import numpy as np

from onnx_conformance.cases import NUMBERS, Case, ModelSource, Sketch, Value, none_of, pattern

from .._shared.lapses import lapsing_in
from ._places import constant_or_input, draw_inside, inside

GONE = none_of("ScatterND")
ROWS = [[0], [1], [2]]
CELLS = [[[0, 0], [0, 1]], [[1, 0], [1, 1]]]
# What torch exports for `data[:] = t`.
RANGE = """sizes = Shape<start=0>(data)  count = Gather<axis=0>(sizes, axis)
    rows = Range(zero, count, one)  indices = Unsqueeze(rows, last)
    u = ScatterND<reduction="{}">(data, indices, t)"""


def scatter(
    indices: Any, x: str = "float[3,3]", data: str = "", reduction: str = "", **settings: Any
) -> ModelSource:
    attributes = reduction and f'<reduction="{reduction}">'
    step = f"u = ScatterND{attributes}(data, indices, t)"
    return inside(step, x, f"{data or x} data", indices=indices, **settings)


def over_a_range(reduction: str, x: str, data: str, axis: int) -> ModelSource:
    constants = {"axis": axis, "zero": 0, "one": 1, "last": [-1]}
    return inside(RANGE.format(reduction), x, f"{data} data", data, **constants)


CASES = [
    Case("every_row", scatter(ROWS), GONE, lapses_in=["symbolic_dimensions"]),
    Case("every_cell", scatter(CELLS, "float[2,2]"), GONE),
    Case("rows_from_the_back", scatter([[-3], [-2], [-1]]), GONE),
    Case("explicitly_no_reduction", scatter(ROWS, reduction="none"), GONE),
    Case("opset_11", scatter(ROWS, opset=11), GONE),
    Case("symbolic_columns", scatter(ROWS, "float[3,N]"), GONE),
    Case("no_index", scatter(np.zeros((0, 1), np.int64), "float[0,3]", "float[3,3]"), GONE),
    *(Case(f"reduction_{it}", scatter(ROWS, reduction=it)) for it in ("add", "mul", "max", "min")),
    Case("rows_in_another_order", scatter([[0], [2], [1]])),
    Case("cells_are_transposed", scatter(np.flip(CELLS, -1), "float[2,2]")),
    Case("cells_in_one_list", scatter(np.reshape(CELLS, (4, 2)), "float[4]", "float[2,2]")),
    Case("rows_in_a_batch_of_one", scatter([ROWS], "float[1,3,3]", "float[3,3]")),
    Case("last_row_is_kept", scatter(ROWS, data="float[4,3]")),
    Case("symbolic_rows_may_be_more", scatter(ROWS, data="float[N,3]")),
    Case("data_and_updates_share_a_symbol", scatter(ROWS, "float[N,3]")),
    Case(
        "indices_at_run_time",
        inside(
            "indices = Where(flag, rows, swapped)  u = ScatterND(data, indices, t)",
            fed="float[3,3] data, bool flag",
            rows=ROWS,
            swapped=ROWS[::-1],
        ),
    ),
    Case("range_of_all_rows", over_a_range("none", "float[N,3]", "float[N,3]", axis=0)),
    Case("range_with_a_reduction", over_a_range("add", "float[N,3]", "float[N,3]", axis=0)),
    Case("range_of_another_axis", over_a_range("none", "float[2,2]", "float[3,2]", axis=1)),
    Case("range_of_another_unnamed_axis", over_a_range("none", "float[?,?]", "float[?,?]", axis=1)),
]
CASES = lapsing_in(
    "symbolic_dimensions",
    CASES,
    "every_cell",
    "rows_from_the_back",
    "explicitly_no_reduction",
    "opset_11",
    "symbolic_columns",
)


def _scatter(g: Sketch, updates: Value) -> Value:
    grid = updates.shape[: g.integer(1, updates.rank)]
    indices = np.moveaxis(np.indices(grid, np.int64), 0, -1)
    if g.rarely(6):
        indices = np.flip(indices, g.integer(0, len(grid) - 1))
    rows = updates.shape[0] + g.rarely(6)
    if g.rarely(4):
        indices = indices - np.array([rows, *grid[1:]])
    data = constant_or_input(g, (rows, *updates.shape[1:]), updates.dtype)
    reductions = ["add", "mul"] + ["max", "min"] * (g.opset >= 18)
    reduction = None
    if g.has("ScatterND", "reduction") and updates.dtype != np.float16:
        reduction = g.pick(reductions) if g.rarely(3) else g.maybe("none")
    return g.op("ScatterND", data, indices, updates, reduction=reduction)


@pattern(since=11)
def draw(g: Sketch) -> None:
    draw_inside(g, g.source(ranks=(2, 1, 3), dtypes=NUMBERS), _scatter)
