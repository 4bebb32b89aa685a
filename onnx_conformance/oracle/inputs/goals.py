"""What the inputs must bring about inside a model before their agreement means anything.

This is a test's coverage: each condition both ways, both sides of each level at which a node may
bend or step, each entry of a table, and some effect of each node that is not understood.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from math import isfinite
from typing import Any

import numpy as np
from onnx import NodeProto, defs

from onnx_conformance.oracle.execution.arrays import Array, identical, leaves
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.dictionary import NEARNESS, listed
from onnx_conformance.oracle.inputs.dry_run import Seen
from onnx_conformance.oracle.inputs.intervals import Intervals
from onnx_conformance.oracle.operators import operator_of

LARGEST_SIZE = 2**31 - 2
"""Exporters write the largest int32 or int64 for "to the end"."""


class Side(Enum):
    BELOW = auto()
    NEAR = auto()
    ABOVE = auto()


@dataclass(eq=False)
class Goal(ABC):
    runner: Runner
    node: NodeProto
    tensor: str
    missing: set[Any]
    """The outcomes that no input has shown yet."""
    _: KW_ONLY
    against: str = ""
    is_required: bool = True
    """Otherwise it is only worth a try."""
    is_of_a_length: bool = False
    ruled_out: set[Any] = field(default_factory=set, init=False)
    base: Any = field(default=None, init=False)
    """The first sample on which its node ran."""
    size_needed: tuple[str, int] | None = field(default=None, init=False)
    """A symbol and the size that would meet it, if that is too large to run."""

    @abstractmethod
    def outcomes(self, seen: Seen) -> set[Any]: ...

    def impossible(self, intervals: Intervals) -> set[Any]:
        return set()

    @property
    def tensors(self) -> list[str]:
        return [it for it in (self.tensor, self.against) if it not in self.runner.flow.fixed]

    @property
    def is_steady(self) -> bool:
        """Whether only the sizes of the inputs decide it."""
        flow = self.runner.flow
        by_shapes = self.is_of_a_length or flow.steady.issuperset(self.tensors)
        return by_shapes and flow.sized_by_values.isdisjoint(self.tensors)

    @property
    def lacks_a_side(self) -> bool:
        return bool(self.missing - {Side.NEAR})

    @property
    def is_open(self) -> bool:
        """Whether it stands in the way of `equal`.

        Sizes are searched as far as they lead. What never ran is left to its branch's condition.
        """
        if not self.lacks_a_side or (not self.base and self.tensor in self.runner.flow.owners):
            return False
        return self.size_needed is not None or (self.is_required and not self.is_steady)


class Truths(Goal):
    """A condition is true somewhere, and false somewhere."""

    def outcomes(self, seen: Seen) -> set[Any]:
        values = [it for it in seen[self.tensor] if it.size]
        return {bool(truth) for it in values for truth in (it.any(), it.all())}

    def impossible(self, intervals: Intervals) -> set[Any]:
        span = intervals.of(self.tensor)
        return {it for it in (False, True) if not span.low <= it <= span.high}


@dataclass(eq=False)
class Effect(Goal):
    """A node's result varies, and is not always its operand."""

    _first: list[Array] = field(default_factory=list)

    def outcomes(self, seen: Seen) -> set[Any]:
        results = [leaf for _, leaf in leaves(seen[self.tensor])]
        self._first = self._first or results
        varies = any(not np.array_equal(*it) for it in zip(results, self._first, strict=False))
        acts = not seen[self.against] or not all(
            map(identical, seen[self.tensor], seen[self.against])
        )
        return {name for name, it in (("varies", varies), ("acts", acts)) if it}


@dataclass(eq=False)
class Entries(Goal):
    """Each key of a table is looked up, or each of its rows."""

    bounds: tuple[int, ...] = ()
    """The sizes of the axes that one index spans. Rows are numbered through all of them."""
    table: str = ""
    """The constant that holds it, where that is no attribute."""

    def outcomes(self, seen: Seen) -> set[Any]:
        values = map(self._rows_at if self.bounds else np.ravel, seen[self.tensor])
        return {key for it in values for key in it.tolist()}

    def operand_for(self, keys: Sequence[Any], size: int = 1) -> Array:
        """The elements that look up these keys or rows, in indices of this size."""
        if not self.bounds:
            return np.asarray(keys)
        return np.stack(np.unravel_index(keys, self.bounds), -1).ravel()

    def _rows_at(self, index: Array) -> Array:
        """A negative index counts from the end."""
        places = index.astype(np.int64).reshape(-1, len(self.bounds)) % self.bounds
        return np.asarray(np.ravel_multi_index(tuple(places.T), self.bounds))

    def impossible(self, intervals: Intervals) -> set[Any]:
        span, takes_words = intervals.of(self.tensor), intervals.holds_words(self.tensor)

        given = _all_results(self.runner.flow.producer(self.tensor))

        def is_possible(key: Any) -> bool:
            if given and key not in given:
                return False
            if takes_words or isinstance(key, str):
                return takes_words and isinstance(key, str)
            return bool(span.low <= key <= span.high)

        if not self.bounds:
            return {it for it in self.missing if not is_possible(it)}
        axes = ([is_possible(it) or is_possible(it - n) for it in range(n)] for n in self.bounds)
        is_reached = np.all(np.meshgrid(*axes, indexing="ij"), axis=0)
        return self.missing.intersection(np.flatnonzero(~is_reached).tolist())


class RowsByElement(Entries):
    """Each index reads one element, so a row is read only by an index that names it throughout."""

    def operand_for(self, keys: Sequence[Any], size: int = 1) -> Array:
        return np.repeat(keys, size)

    def _rows_at(self, index: Array) -> Array:
        rows = np.unique(super()._rows_at(index))
        return rows if rows.size == 1 else rows[:0]


def _all_results(table: NodeProto | None) -> set[Any]:
    """Of a node that only gives what its attributes list; none for any other."""
    if table is None or not (prefixes := operator_of(table).gives):
        return set()
    schema = defs.get_schema(table.op_type, domain=table.domain)
    defaults = (it.default_value for it in schema.attributes.values() if it.default_value.type)
    attributes = {it.name: it for it in (*defaults, *table.attribute)}
    if "classes_strings" in attributes:  # The oldest LabelEncoder also gives their positions.
        return set()
    return {
        it for name in attributes if name.startswith(prefixes) for it in listed(attributes[name])
    }


@dataclass(eq=False)
class Crossing(Goal):
    """`tensor - against`, or the length of one of the tensor's axes, passes a level."""

    level: float = 0
    axis: int = 0

    def offsets(self, seen: Seen) -> Array:
        """In float64, which is exact near any level that a size or an index reaches."""
        values = [it for it in seen[self.tensor] if isinstance(it, np.ndarray)]
        if self.is_of_a_length:
            return np.array(
                [it.shape[self.axis] for it in values if -it.ndim <= self.axis < it.ndim]
            )
        values = [it.astype(float) for it in values if not it.dtype.hasobject]
        if self.against:
            others: list[Any] = [*seen[self.against]]
            others = others or [self.runner.flow.value(self.against)] * len(values)
            values = [a - b for a, b in zip(values, others, strict=False) if _broadcast(a, b)]
        return np.concatenate([np.zeros(0), *map(np.ravel, values)])

    def outcomes(self, seen: Seen) -> set[Any]:
        values, level = self.offsets(seen), self.level
        nearness = 2 * NEARNESS if isinstance(level, float) else 0
        near = np.isclose(values, level, nearness, 0, equal_nan=True)
        sides = {Side.BELOW: values < level, Side.NEAR: near, Side.ABOVE: values > level}
        return {side for side, it in sides.items() if it.any()}

    def impossible(self, intervals: Intervals) -> set[Any]:
        if self.is_of_a_length or not isfinite(self.level):
            return set()
        span = intervals.within_type(self.tensor)
        low, high = span.low - self.level, span.high - self.level
        if self.against:
            other = intervals.within_type(self.against)
            low, high = low - other.high, high - other.low
        possible = {Side.BELOW: low < 0, Side.NEAR: low <= 0 <= high, Side.ABOVE: high > 0}
        return {side for side, it in possible.items() if not it}


def _broadcast(first: Array, second: Array | None) -> bool:
    sizes = zip(first.shape[::-1], np.shape(second)[::-1], strict=False)  # type: ignore[arg-type]
    return second is not None and all(1 in pair or pair[0] == pair[1] for pair in sizes)
