"""Whether the ranges that were fixed for activations suit the user's data."""

from collections import defaultdict

import numpy as np

from onnx_conformance.oracle.execution.arrays import Array
from onnx_conformance.oracle.lossy.formats import Grid
from onnx_conformance.oracle.lossy.layer import Layer

# Held-out data pass a calibrated range now and then, and by little.
_MOST_CLIPPED_SHARE = 0.02
_MOST_CLIPPING_ERROR = 0.05
_FEWEST_CLIPPED = 8
_FEWEST_VALUES = 64
_LEAST_USED_SHARE = 1 / 32
_SAMPLE = 2**16


class Calibration:
    def __init__(self) -> None:
        self._seen: dict[tuple[str, Grid], list[Array]] = defaultdict(list)

    def __len__(self) -> int:
        return len({grid for _, grid in self._seen})

    def add(self, layer: Layer) -> None:
        grid = layer.grid
        if grid is not None and grid.is_calibrated:
            values = layer.expected.ravel()
            self._seen[layer.ours.name, grid].append(values[:: values.size // _SAMPLE | 1])

    def first_misfit(self) -> tuple[str, str] | None:
        """A tensor, and what is wrong with its range."""
        for (name, grid), parts in self._seen.items():
            values = np.concatenate(parts).astype(np.float64)
            if problem := _problem(values[np.isfinite(values)], grid):
                return name, f"its range is {grid.low:.3g} to {grid.high:.3g}, but {problem}"
        return None


def _problem(values: Array, grid: Grid) -> str | None:
    excess = np.abs(values - np.clip(values, grid.low, grid.high))
    clipped = int((excess > abs(grid.scale)).sum())
    is_often = clipped >= max(_FEWEST_CLIPPED, _MOST_CLIPPED_SHARE * values.size)
    if is_often and np.linalg.norm(excess) > _MOST_CLIPPING_ERROR * np.linalg.norm(values):
        span = f"from {values.min():.3g} to {values.max():.3g}"
        return f"{clipped / values.size:.0%} of its values saturate: they run {span}"
    largest = np.abs(values).max(initial=0)
    is_probability = grid.low == 0 and abs(grid.high - 1) < 2 * grid.scale
    reach = max(-grid.low, grid.high)
    if (
        values.size >= _FEWEST_VALUES
        and not is_probability
        and 0 < largest < _LEAST_USED_SHARE * reach
    ):
        return f"its values reach only {largest:.3g}"
    return None
