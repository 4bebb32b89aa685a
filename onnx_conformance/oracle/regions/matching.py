"""Finds the tensors of two models that are equal by construction, and proposes cut points.

A cut point is a pair of tensors that are taken for equal, so that what follows them can match. Each
is then tested alone; one that does not hold is refuted, and the models are matched without it.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto

from onnx_conformance.oracle.execution.arrays import (
    Array,
    holds_floats,
    relative_gap,
    rounding_unit,
)
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.regions.examples import Examples
from onnx_conformance.oracle.regions.numbering import Numbering, Numbers
from onnx_conformance.protos.walk import result_of, subgraphs

_FEW_NODES = 10  # So few changed nodes are tested together for less than cutting them apart costs.
_MOST_NODES_BEHIND_A_CUT = 64
_SAMPLE = 8


@dataclass(frozen=True)
class Cut:
    ours: str
    theirs: str
    refutable_by: str
    """The name by which to refute it; none for a model's output."""
    joins: bool = True
    """Whether it gave the original's tensor its number."""


class Matching:
    def __init__(
        self,
        original: Runner,
        candidate: Runner,
        examples: Examples | None,
        refuted: Collection[str] = (),
        is_eager: bool = False,
    ) -> None:
        """Without examples, cut points are proposed by the graphs' structure alone."""
        self.original, self.candidate = original, candidate
        self._examples, self._refuted, self._is_eager = examples, refuted, is_eager
        table: Numbers = {}
        digests: dict[Hashable, Hashable] = {}
        self.ours, self.theirs = (
            Numbering(it.flow, table, digests) for it in (original, candidate)
        )
        self.cuts: list[Cut] = []
        self.shared: dict[int, str] = {
            self.ours[it.name]: it.name for it in original.flow.graph.input
        }
        """For each number that both models have, the original's first tensor with it."""
        self._names = {self.theirs[it.name]: it.name for it in candidate.flow.graph.input}
        self._holders: dict[Hashable, list[int]] = defaultdict(list)
        self._number(candidate.flow.graph, None)
        self._match(original.flow.graph, candidate.flow.graph, None, "")

    @classmethod
    def at_least_cost(
        cls, original: Runner, candidate: Runner, examples: Examples, refuted: Collection[str] = ()
    ) -> "Matching":
        matching = cls(original, candidate, None, refuted)
        changed = sum(
            name not in side.flow.fixed and side[name] not in matching.shared
            for side in (matching.ours, matching.theirs)
            for name in (result_of(side.flow.nodes[at]) for at in side.flow.live)
        )
        return matching if changed <= _FEW_NODES else cls(original, candidate, examples, refuted)

    def _number(self, graph: GraphProto, scope: Hashable) -> None:
        theirs = self.theirs
        for at in theirs.nodes_of(graph):
            node = theirs.flow.nodes[at]
            if bodies := [it for it in node.attribute if it.HasField("g")]:
                self._holders[scope, self._holder_key(theirs, at)].append(at)
                for body in bodies:
                    self._names.update((theirs[it.name], it.name) for it in body.g.input)
                    self._number(body.g, (at, body.name))
            else:
                theirs.assign(at, scope)
            for name in filter(None, node.output):
                self._names.setdefault(theirs[name], name)

    @staticmethod
    def _holder_key(side: Numbering, at: int) -> Hashable:
        return side.labels[at], side.operands(side.flow.nodes[at])

    def _match(self, graph: GraphProto, twin: GraphProto, scope: Hashable, holder: str) -> None:
        ours, theirs = self.ours, self.theirs
        outputs = [(a.name, b.name) for a, b in zip(graph.output, twin.output, strict=True)]
        twins = dict(reversed(outputs))
        for at in ours.nodes_of(graph):
            node = ours.flow.nodes[at]
            if any(subgraphs(node)):
                self._match_bodies(at, scope)
            else:
                ours.assign(at, scope)
            for name in (it for it in node.output if it and it not in ours.flow.fixed):
                if ours[name] not in self._names and name in twins and name not in self._refuted:
                    self._join(name, twins[name], holder)
                elif ours[name] not in self._names and name not in self._refuted:
                    self._join(name, self._proposal(name), name)
                if ours[name] in self._names:
                    self.shared.setdefault(ours[name], name)
        unsettled = (it for it in outputs if ours[it[0]] != theirs[it[1]])
        self.cuts += [Cut(*it, holder, joins=False) for it in dict.fromkeys(unsettled)]

    def _join(self, name: str, twin: str | None, refutable_by: str) -> None:
        if twin is not None and twin not in self.theirs.flow.fixed:
            self.cuts.append(Cut(name, twin, refutable_by))
            self.ours[name] = self.theirs[twin]

    def _match_bodies(self, at: int, scope: Hashable) -> None:
        """A node with subgraphs is the same as one with the same operands, if its subgraphs are."""
        ours, theirs, node = self.ours, self.theirs, self.ours.flow.nodes[at]
        name = result_of(node)
        places = self._holders.get((scope, self._holder_key(ours, at)))
        if not places or name in self._refuted:
            return
        outputs = {it: theirs.flow.nodes[it].output for it in places}
        place = min(
            places, key=lambda it: (name not in outputs[it], theirs[outputs[it][0]] in self.shared)
        )
        twin: NodeProto = theirs.flow.nodes[place]
        bodies = {it.name: it.g for it in twin.attribute if it.HasField("g")}
        for attribute in (it for it in node.attribute if it.HasField("g")):
            for mine, other in zip(attribute.g.input, bodies[attribute.name].input, strict=True):
                ours[mine.name] = theirs[other.name]
                self.shared.setdefault(ours[mine.name], mine.name)
            self._match(attribute.g, bodies[attribute.name], (place, attribute.name), name)
        for mine, other in zip(node.output, twin.output, strict=True):
            ours[mine or "unused output"] = theirs[other]

    def _proposal(self, name: str) -> str | None:
        readers = _readers(self.ours, name)
        alike = dict.fromkeys(it for label in readers for it in self._read_by.get(label, ()))
        value = self._example(self.original, name)
        if isinstance(value, np.ndarray):
            # A tensor of few different values may agree by chance, so it needs another sign.
            is_telling = holds_floats(value) and len(np.unique(_sampled(value))) > 3
            agreeing = [
                it
                for it in self._agreeing(name, value)
                if it in alike
                or (self.theirs[it] not in self.shared and (is_telling or it == name))
            ]
            if agreeing:
                return max(agreeing, key=lambda it: (it in alike, it == name))
            # Values that differ are a fault, unless one of the next few nodes makes up for them.
            if (
                not self._is_eager
                and len(self.ours.flow.ancestors([name], _Shared(self))) <= _FEW_NODES
            ):
                return None
        for twin in alike if name not in self.ours.flow.steady else alike.keys() & {name}:
            other = self._example(self.candidate, twin)
            if (
                self.theirs[twin] not in self.shared
                and (value is None or other is None or np.shape(other) == np.shape(value))
                and _readers(self.theirs, twin) == readers
                and self._sources(self.theirs, twin) == self._sources(self.ours, name)
            ):
                return twin
        return None

    def _example(self, runner: Runner, name: str) -> Any:
        value = self._examples and self._examples.value(runner, name)
        return value if isinstance(value, np.ndarray) else None

    @cached_property
    def _read_by(self) -> dict[Hashable, list[str]]:
        """The candidate's tensors, by each kind of node that reads them."""
        names = defaultdict(list)
        for name in (it for it in self._names.values() if it not in self.theirs.flow.fixed):
            for label in _readers(self.theirs, name):
                names[label].append(name)
        return names

    def _sources(self, side: Numbering, name: str) -> set[int] | None:
        """The shared tensors from which one is computed."""
        found, pending, flow = set[int](), [name], side.flow
        for _ in range(_MOST_NODES_BEHIND_A_CUT):
            if not pending:
                return found
            current = pending.pop()
            if current != name and side[current] in self.shared:
                found.add(side[current])
            elif current in flow.producers:
                pending += [
                    it for it in flow.reads[flow.producers[current]] if it not in flow.steady
                ]
        return {id(side)}

    def _agreeing(self, name: str, value: Array) -> Iterator[str]:
        assert self._examples is not None
        place = self._examples.place_with(self.original, [name])
        names, samples = self._by_shape(place).get((value.shape, value.dtype), ([], None))
        # Half of the digits: what rounding leaves of them at the end of a deep model.
        share = rounding_unit(value.dtype) ** 0.5 if value.itemsize > 1 else 0
        if names:
            sample = _sampled(value)
            scale = 8 * share * np.abs(sample[np.isfinite(sample)]).max(initial=0)
            for at in np.flatnonzero(~(np.abs(samples - sample) > scale).any(axis=1)):
                if (
                    relative_gap(value, self._examples.value(self.candidate, names[at], place))
                    <= share
                ):
                    yield names[at]

    def _by_shape(self, place: Any) -> dict[Hashable, tuple[list[str], Any]]:
        """The candidate's tensors with a sample of each, so that many are compared at once."""
        assert self._examples is not None
        tables = self.__dict__.setdefault("_tables", {})
        if place not in tables:
            groups, values = defaultdict(list), self._examples.on(self.candidate, place)
            for name in (it for it in self._names.values() if it not in self.theirs.flow.fixed):
                if isinstance(value := values.get(name), np.ndarray):
                    groups[value.shape, value.dtype].append(name)
            tables[place] = {
                key: (names, np.array([_sampled(values[it]) for it in names]))
                for key, names in groups.items()
            }
        return tables[place]  # type: ignore[no-any-return]


@dataclass
class _Shared:
    """The original's tensors that the candidate has too, or that are constant."""

    matching: Matching

    def __contains__(self, name: Any) -> bool:
        ours = self.matching.ours
        return name in ours.flow.fixed or ours[name] in self.matching.shared


def _sampled(value: Array) -> Array:
    if value.dtype.hasobject:
        return np.zeros(0)
    return np.asarray(value.flat[:: value.size // _SAMPLE | 1], float)


def _readers(side: Numbering, name: str) -> set[Hashable]:
    """The nodes that read a tensor: each with its constants, and the place of the tensor."""
    flow = side.flow
    nodes = [(side.labels[at], flow.nodes[at]) for at in flow.readers[name] if at in flow.live]
    return {
        (label, place, *(side[it] for it in node.input if it in flow.constants))
        for label, node in nodes
        for place, it in enumerate(node.input or [name])
        if it == name or name not in node.input
    }
