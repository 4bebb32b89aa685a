"""Whether the ranges that were fixed for activations suit the user's data."""

from collections import defaultdict

import numpy as np

from onnx_conformance.oracle.execution.arrays import Array
from onnx_conformance.oracle.lossy.formats import Grid

# Held-out data pass a calibrated range now and then, and by little.
_MOST_CLIPPED_SHARE = 0.02
_MOST_CLIPPING_ERROR = 0.05  # 26 dB, which is far worse than 8 bits round.
_FEWEST_CLIPPED = 8  # Fewer are the outliers that any calibration leaves out.
_FEWEST_VALUES = 64  # Fewer may all be small by chance.
_LEAST_USED_SHARE = 1 / 32  # Five of eight bits are then unused.
_LEAST_USED_BY_GUESSES = 1 / 4  # To pass for data like the calibration's.
_SAMPLE = 2**16


class Calibration:
    def __init__(self) -> None:
        self._seen: dict[tuple[str, Grid], list[Array]] = defaultdict(list)

    def __len__(self) -> int:
        return len({grid for _, grid in self._seen})

    def add(self, name: str, grid: Grid, values: Array) -> None:
        self._seen[name, grid].append(values.ravel()[:: values.size // _SAMPLE | 1])

    def first_misfit(self, are_guesses: bool) -> tuple[str, str] | None:
        """A tensor, and what is wrong with its range."""
        share = _LEAST_USED_BY_GUESSES if are_guesses else _LEAST_USED_SHARE
        for (name, grid), parts in self._seen.items():
            values = np.concatenate(parts).astype(np.float64)
            if problem := _problem(values[np.isfinite(values)], grid, share):
                span = f"its range is {grid.low:.3g} to {grid.high:.3g}"
                cause = "its scale is wrong, or it was calibrated on other data"
                return name, f"layer {name}: {span}, but {problem}; {cause}"
        return None


def _problem(values: Array, grid: Grid, least_share: float) -> str | None:
    excess, clipped = values - grid.clip(values), np.count_nonzero(grid.excess(values))
    is_often = clipped >= max(_FEWEST_CLIPPED, _MOST_CLIPPED_SHARE * values.size)
    if is_often and np.linalg.norm(excess) > _MOST_CLIPPING_ERROR * np.linalg.norm(values):
        span = f"from {values.min():.3g} to {values.max():.3g}"
        return f"{clipped / values.size:.0%} of its values saturate: they run {span}"
    largest = np.abs(values).max(initial=0)
    is_probability = grid.low == 0 and abs(grid.high - 1) < 2 * grid.scale
    is_unused = 0 < largest < least_share * max(-grid.low, grid.high) and not is_probability
    is_told = is_unused and values.size >= _FEWEST_VALUES
    return f"its values reach only {largest:.3g}" if is_told else None
