"""Finds the tensors of two models that are equal by construction, and the cut points between them.

A cut point is a pair of tensors that are taken for equal, so that what follows them can match. Each
is then tested alone; one that does not hold is refuted, and the models are matched without it.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass

from onnx import GraphProto

from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.regions.examples import Examples
from onnx_conformance.oracle.regions.numbering import Numbering, NumberTable
from onnx_conformance.oracle.regions.proposals import Proposer
from onnx_conformance.protos.walk import result_of, subgraphs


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
        table = NumberTable()
        self.ours, self.theirs = Numbering(original, table), Numbering(candidate, table)
        self.cuts: list[Cut] = []
        self.shared = {self.ours[it.name]: it.name for it in original.flow.graph.input}
        """For each number that both models have, the original's first tensor with it."""
        self._names = {self.theirs[it.name]: it.name for it in candidate.flow.graph.input}
        self._holders: dict[Hashable, list[int]] = defaultdict(list)
        self._examples, self._refuted = examples, refuted
        self._number(candidate.flow.graph, None)
        names = [it for it in self._names.values() if it not in candidate.flow.fixed]
        self._propose = Proposer(self.ours, self.theirs, names, self.shared, examples, is_eager)
        self._match(original.flow.graph, candidate.flow.graph, None, "")

    @property
    def changed_nodes(self) -> int:
        return sum(
            name not in side.flow.fixed and side[name] not in self.shared
            for side in (self.ours, self.theirs)
            for name in (result_of(side.flow.nodes[at]) for at in side.flow.live)
        )

    def _number(self, graph: GraphProto, scope: Hashable) -> None:
        theirs = self.theirs
        for at in theirs.nodes_of(graph):
            node = theirs.flow.nodes[at]
            if bodies := [it for it in node.attribute if it.HasField("g")]:
                self._holders[theirs.key(at, scope)].append(at)
                for body in bodies:
                    self._names.update((theirs[it.name], it.name) for it in body.g.input)
                    self._number(body.g, (at, body.name))
            else:
                theirs.assign(at, scope, self._examples)
            for name in filter(None, node.output):
                self._names.setdefault(theirs[name], name)

    def _match(self, graph: GraphProto, twin: GraphProto, scope: Hashable, holder: str) -> None:
        ours, theirs = self.ours, self.theirs
        outputs = [(a.name, b.name) for a, b in zip(graph.output, twin.output, strict=True)]
        twins = dict(reversed(outputs))
        for at in ours.nodes_of(graph):
            node = ours.flow.nodes[at]
            if any(subgraphs(node)):
                self._match_bodies(at, scope)
            else:
                ours.assign(at, scope, self._examples)
            for name in (it for it in node.output if it not in ours.flow.fixed):
                if ours[name] not in self._names and name not in self._refuted:
                    other = twins.get(name) or self._propose(name)
                    if other is not None and other not in theirs.flow.fixed:
                        self.cuts.append(Cut(name, other, holder if name in twins else name))
                        ours[name] = theirs[other]
                if ours[name] in self._names:
                    self.shared.setdefault(ours[name], name)
        unsettled = (it for it in dict.fromkeys(outputs) if ours[it[0]] != theirs[it[1]])
        self.cuts += [Cut(*it, holder, joins=False) for it in unsettled]

    def _match_bodies(self, at: int, scope: Hashable) -> None:
        """A node with subgraphs is the same as one with the same operands, if its subgraphs are."""
        ours, theirs, node = self.ours, self.theirs, self.ours.flow.nodes[at]
        name, places = result_of(node), self._holders.get(ours.key(at, scope))
        if not places or name in self._refuted:
            return
        names = {it: result_of(theirs.flow.nodes[it]) for it in places}
        place = min(places, key=lambda it: (names[it] != name, theirs[names[it]] in self.shared))
        twin = theirs.flow.nodes[place]
        bodies = {it.name: it.g for it in twin.attribute if it.HasField("g")}
        for body in (it for it in node.attribute if it.HasField("g")):
            for mine, other in zip(body.g.input, bodies[body.name].input, strict=True):
                ours[mine.name] = theirs[other.name]
                self.shared.setdefault(ours[mine.name], mine.name)
            self._match(body.g, bodies[body.name], (place, body.name), name)
        for result, same in zip(node.output, twin.output, strict=True):
            ours[result] = theirs[same]
