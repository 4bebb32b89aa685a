"""Turns rows of features into inputs, through whatever selects, joins and scales the columns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from onnx_conformance.oracle.execution.arrays import Array, is_float
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.aiming.steering import Base, Steering
from onnx_conformance.oracle.inputs.aiming.trees import Row
from onnx_conformance.oracle.inputs.sizes import resized
from onnx_conformance.oracle.inputs.trials import TrialPlan, Trials

Columns = dict[int, tuple[int, float, float]]
"""For a feature: the input's column, and the slope and offset that lead from it to the feature."""

_UNIT = 1024  # A power of two, so that a column that is only moved maps exactly.
_BATCH = 64
_MOST_BATCHES = 32


def targets_for(
    rows: Sequence[Row], runner: Runner, tensor: str, base: Base, trials: Trials, steering: Steering
) -> Iterator[TrialPlan]:
    target, feed = base
    upstream = runner.flow.upstream([tensor])
    free = [it for it in trials.feeds.roles if it in upstream and it not in trials.feeds.supplied]
    numeric = [it for it in free if getattr(feed[it], "ndim", 0) and feed[it].dtype.kind in "fiu"]
    mapped = {name: _columns(name, runner, tensor, base, steering) for name in numeric}
    if not any(mapped.values()):
        return
    batch = len(feed[numeric[0]])
    if symbols := trials.feeds.planner.symbols_of(numeric[:1]):
        target, batch = replace(target, sizes=resized(target.sizes, symbols[0], _BATCH)), _BATCH
    for start in range(0, len(rows), max(batch, 1))[:_MOST_BATCHES]:
        some = rows[start : start + batch]
        yield replace(target, edits={n: partial(_put, some, it) for n, it in mapped.items() if it})


def _columns(name: str, runner: Runner, tensor: str, base: Base, steering: Steering) -> Columns:
    """Three runs tell each feature's line: two with level inputs, one with numbered columns."""
    feed = base[1]
    values = feed[name]
    width = prod(values.shape[1:])
    features = []
    for row in (1, 2, np.arange(1, width + 1).reshape(values.shape[1:])):
        probe = np.broadcast_to(np.multiply(row, _UNIT), values.shape).astype(values.dtype)
        seen = steering.watch(runner, [tensor], {**feed, name: probe}).get(tensor)
        if not seen or not seen[0].size:
            return {}
        features.append(np.atleast_2d(seen[0])[0].astype(float))
    once, twice, numbered = features
    columns = np.round((numbered - once) / (twice - once))
    return {
        feature: (int(column), (twice[feature] - once[feature]) / _UNIT, offset)
        for feature, (column, offset) in enumerate(zip(columns, 2 * once - twice, strict=True))
        if 0 <= column < width
    }


def _put(rows: Sequence[Row], columns: Columns, values: Array) -> Array:
    table = values.reshape(len(values), -1).astype(float)
    for line, row in zip(table, rows, strict=False):
        for feature in row.keys() & columns.keys():
            column, slope, offset = columns[feature]
            line[column] = (row[feature] - offset) / slope
    if not is_float(values.dtype):  # Up and down by turns, since a leaf's edges come by turns.
        table[0::2], table[1::2] = np.ceil(table[0::2]), np.floor(table[1::2])
        table = np.nan_to_num(table)
    return table.reshape(values.shape).astype(values.dtype)
