"""Reads a large table to its end, with an index that is longer than the model would take."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import ceil

import numpy as np

from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.execution.arrays import Array
from onnx_conformance.oracle.execution.crashes import RunFailed
from onnx_conformance.oracle.inputs.dry_run import DryRun
from onnx_conformance.oracle.inputs.goals import Entries, Goal
from onnx_conformance.oracle.inputs.spaces import Trial
from onnx_conformance.oracle.regions.extraction import runners_alone
from onnx_conformance.oracle.regions.space import RegionSpace
from onnx_conformance.oracle.settings import Settings

# Together they cover a vocabulary of 250,000 words with 4,096 floats each.
_BYTES_OF_A_RUN, _MOST_RUNS = 64e6, 256


def unread_rows(space: RegionSpace, goals: Sequence[Goal], settings: Settings) -> Iterator[Trial]:
    """Inputs of the region's own shape that look up a row on which its sides differ.

    The goals lose the rows on which the sides agree.
    """
    tables = [it for it in goals if isinstance(it, Entries) and it.rows and it.is_open]
    for name in dict.fromkeys(it.tensor for it in tables if it.tensor in space.inputs):
        own = [it for it in tables if it.tensor == name]
        rows = np.array(sorted(set().union(*(it.missing for it in own))))
        with suppress(RunFailed):  # Its other inputs may not fit a longer index.
            lookups = _Lookups(space, name, settings)
            for some in lookups.portions(rows):
                if not lookups.agree(some):
                    yield from filter(None, [lookups.narrowed(some)])
                    return
                for goal in own:
                    goal.missing.difference_update(some.tolist())


class _Lookups:
    def __init__(self, space: RegionSpace, name: str, settings: Settings) -> None:
        self._space, self._name = space, name
        self._index: Array = space.start.feed[name]
        original, candidate = runners_alone(space.region, space.start.feed)
        self._comparison = Comparison(original, candidate, settings)

    def portions(self, rows: Array) -> list[Array]:
        """None where the table is too large even so."""
        footprint = DryRun(self._space.original)(self._space.start.feed).footprint
        runs = ceil(len(rows) / max(self._index.size, 1) * footprint / _BYTES_OF_A_RUN)
        is_feasible = self._index.size and runs <= min(_MOST_RUNS, len(rows))
        return np.array_split(rows, max(runs, 1)) if is_feasible else []

    def agree(self, rows: Array) -> bool:
        inner = self._index.shape[1:]
        shape = (ceil(len(rows) / np.prod(inner)), *inner)
        sample = self._space.start.with_values({self._name: self._filled(rows, shape)})
        trial = Trial(sample.feed, sample.sizes, self._comparison.original.run(sample.feed))
        agreed = len(self._comparison.agreed)
        self._comparison.fault_on(trial)
        return len(self._comparison.agreed) > agreed and self._comparison.doubt is None

    def narrowed(self, rows: Array) -> Trial | None:
        """By bisection, to one row."""
        while len(rows) > 1:
            first, second = np.array_split(rows, 2)
            rows = second if self.agree(first) else first
        index = self._filled(rows, self._index.shape)
        return self._space.attempt(self._space.start.with_values({self._name: index}))

    def _filled(self, rows: Array, shape: tuple[int, ...]) -> Array:
        return np.resize(rows, shape).astype(self._index.dtype)
