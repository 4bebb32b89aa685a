"""Reads a large table to its end, with an index that is longer than the model would take."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import ceil

import numpy as np

from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.execution.arrays import Array
from onnx_conformance.oracle.execution.crashes import RunFailed
from onnx_conformance.oracle.inputs.directed import inputs_behind
from onnx_conformance.oracle.inputs.dry_run import DryRun
from onnx_conformance.oracle.inputs.goals import Entries, Goal
from onnx_conformance.oracle.inputs.spaces import Sample, Trial
from onnx_conformance.oracle.regions.cutting import Region
from onnx_conformance.oracle.regions.extraction import runners_alone
from onnx_conformance.oracle.regions.space import RegionSpace
from onnx_conformance.oracle.settings import Settings

# Together they cover a vocabulary of 250,000 words with 4,096 floats each.
_BYTES_OF_A_RUN, _MOST_RUNS = 64e6, 256


def pass_over_shared_tables(region: Region, goals: Sequence[Goal]) -> None:
    """No difference hides in a row of a table that both sides read."""
    ours, theirs = ({it.numbers[name] for name in it.constants} for it in region.parts)
    for goal in (it for it in goals if isinstance(it, Entries)):
        part = region.parts[not goal.runner.is_original]
        if goal.table in part.constants and part.numbers[goal.table] in ours & theirs:
            goal.missing.clear()


def unread_rows(space: RegionSpace, goals: Sequence[Goal], settings: Settings) -> Iterator[Trial]:
    """Inputs of the region's own shape that look up a row on which its sides differ.

    The goals lose the rows on which the sides agree.
    """
    tables = [it for it in goals if isinstance(it, Entries) and it.bounds and it.is_open]
    for table, index in ((goal, it) for goal in tables for it in inputs_behind(goal, space)):
        if index.dtype.kind not in "iu" or not table.missing:
            continue
        rows = table.operand_for(sorted(table.missing)).reshape(-1, len(table.bounds))
        with suppress(RunFailed):  # The other inputs may not fit a longer index.
            lookups = _Lookups(space, index.name, settings)
            for some in lookups.portions(rows):
                if not lookups.agree(some):
                    yield from filter(None, [lookups.narrowed(some)])
                    return
                for goal in tables:
                    goal.missing -= lookups.seen_by(goal, some)


class _Lookups:
    def __init__(self, space: RegionSpace, name: str, settings: Settings) -> None:
        self._space, self._name = space, name
        self._index: Array = space.start.feed[name]
        original, candidate = runners_alone(space.region, space.start.feed)
        self._comparison = Comparison(original, candidate, settings)

    def portions(self, rows: Array) -> list[Array]:
        """None where the table is too large even so."""
        footprint = DryRun(self._space.original)(self._space.start.feed).footprint
        runs = ceil(rows.size / max(self._index.size, 1) * footprint / _BYTES_OF_A_RUN)
        is_feasible = self._index.size and runs <= min(_MOST_RUNS, len(rows))
        return np.array_split(rows, max(runs, 1)) if is_feasible else []

    def seen_by(self, goal: Goal, rows: Array) -> set[int]:
        side = self._comparison.original if goal.runner.is_original else self._comparison.candidate
        return goal.outcomes(DryRun(side, [goal.tensor])(self._longer(rows).feed).seen)

    def agree(self, rows: Array) -> bool:
        sample = self._longer(rows)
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

    def _longer(self, rows: Array) -> Sample:
        inner = self._index.shape[1:] or rows[0].squeeze().shape  # A tuple of indices stays whole.
        index = self._filled(rows, (ceil(rows.size / np.prod(inner)), *inner))
        return self._space.start.with_values({self._name: index})

    def _filled(self, rows: Array, shape: tuple[int, ...]) -> Array:
        return np.resize(rows, shape).astype(self._index.dtype)
