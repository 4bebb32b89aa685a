"""Proposes, for a tensor of the original, the candidate's tensor that is likely to equal it.

A wrong proposal costs time, and nothing else: each is tested.
"""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import (
    Array,
    holds_floats,
    relative_gap,
    rounding_unit,
)
from onnx_conformance.oracle.regions.examples import Examples
from onnx_conformance.oracle.regions.numbering import Numbering

FEW_NODES = 10
"""So few changed nodes are tested together for less than cutting them apart costs."""
_SAMPLE = 8  # Unrelated tensors do not agree on so many elements.


@dataclass
class _Matched:
    """One model's tensors that the other has too, or that follow from shapes."""

    side: Numbering
    shared: Container[int]

    def __contains__(self, name: Any) -> bool:
        return name in self.side.flow.steady or self.side[name] in self.shared


@dataclass
class Proposer:
    ours: Numbering
    theirs: Numbering
    names: Sequence[str]
    """The candidate's tensors."""
    shared: Container[int]
    examples: Examples | None
    is_eager: bool
    """Whether to cut at once where the values differ, which is what locates a fault."""

    def __post_init__(self) -> None:
        self._samples = cache(self._samples_by_shape)

    def __call__(self, name: str) -> str | None:
        readers = _readers(self.ours, name)
        alike = dict.fromkeys(it for label in readers for it in self._read_by.get(label, ()))
        # Sizes often agree by chance, so a tensor that follows from them needs the same name too.
        if is_steady := name in self.ours.flow.steady:
            if name not in self.theirs.flow.producers:
                return None
            alike = dict.fromkeys(alike.keys() & {name})
        if (value := self._example(self.ours, name)) is not None:
            # A tensor of few different values may agree by chance, so it needs another sign.
            is_telling = (
                not is_steady and holds_floats(value) and len(np.unique(_sampled(value))) > 3
            )
            twins = [
                it
                for it in self._agreeing(name, value)
                if it in alike or (self._is_free(it) and (is_telling or it == name))
            ]
            if twins:
                return max(twins, key=lambda it: (it in alike, it == name))
            # Values that differ are a fault, unless one of the next few nodes makes up for them.
            if not self.is_eager and len(self._behind(self.ours, name)) <= FEW_NODES:
                return None
        for twin in filter(self._is_free, alike):
            other = self._example(self.theirs, twin)
            fits = value is None or other is None or other.shape == value.shape
            if (
                fits
                and _readers(self.theirs, twin) == readers
                and self._sources(self.theirs, twin) == self._sources(self.ours, name)
            ):
                return twin
        return None

    def _is_free(self, twin: str) -> bool:
        return self.theirs[twin] not in self.shared

    def _example(self, side: Numbering, name: str) -> Array | None:
        value = self.examples and self.examples.value(side.runner, name)
        return value if isinstance(value, np.ndarray) else None

    @cached_property
    def _read_by(self) -> dict[Hashable, list[str]]:
        """The candidate's tensors, by each kind of node that reads them."""
        names = defaultdict(list)
        for name in self.names:
            for label in _readers(self.theirs, name):
                names[label].append(name)
        return names

    def _behind(self, side: Numbering, name: str) -> set[int]:
        return side.flow.ancestors([name], _Matched(side, self.shared))

    def _sources(self, side: Numbering, name: str) -> set[int]:
        """The shared tensors from which one is computed."""
        read = (it for at in self._behind(side, name) for it in side.flow.reads[at])
        return {side[it] for it in read if it not in side.flow.steady and side[it] in self.shared}

    def _agreeing(self, name: str, value: Array) -> Iterator[str]:
        assert self.examples is not None
        place = self.examples.place_with(self.ours.runner, [name])
        # Half of the digits: what rounding leaves of them at the end of a deep model.
        share, sample = rounding_unit(value.dtype) ** 0.5 * (value.itemsize > 1), _sampled(value)
        if group := self._samples(place).get((value.shape, value.dtype)):
            allowed = 8 * share * np.abs(sample[np.isfinite(sample)]).max(initial=0)
            is_far = (np.abs(np.array([*group.values()]) - sample) > allowed).any(axis=1)
            for twin in (it for it, far in zip(group, is_far, strict=True) if not far):
                if (
                    relative_gap(value, self.examples.value(self.theirs.runner, twin, place))
                    <= share
                ):
                    yield twin

    def _samples_by_shape(self, place: int) -> dict[Hashable, dict[str, Array]]:
        """A few elements of each of the candidate's tensors, so that many are compared at once."""
        assert self.examples is not None
        groups: dict[Hashable, dict[str, Array]] = defaultdict(dict)
        for name in self.names:
            if isinstance(
                value := self.examples.value(self.theirs.runner, name, place), np.ndarray
            ):
                groups[value.shape, value.dtype][name] = _sampled(value)
        return groups


def _sampled(value: Array) -> Array:
    elements = () if value.dtype.hasobject else value.flat[:: value.size // _SAMPLE | 1]
    return np.asarray(elements, float)


def _readers(side: Numbering, name: str) -> set[Hashable]:
    """The nodes that read a tensor: each with the place of the tensor, and its constants."""
    flow = side.flow
    nodes = [(side.labels[at], flow.nodes[at]) for at in flow.readers[name] if at in flow.live]
    return {
        (label, place, *(side[it] for it in node.input if it in flow.constants))
        for label, node in nodes
        for place in [at for at, it in enumerate(node.input) if it == name] or [-1]
    }
