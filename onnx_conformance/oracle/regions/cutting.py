"""Cuts the two models into the regions that lie between cut points."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Any

from onnx import NodeProto

from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.operators import Behaviour, is_data, is_elementwise, operator_of
from onnx_conformance.oracle.regions.matching import Cut, Matching
from onnx_conformance.oracle.regions.numbering import Numbering
from onnx_conformance.protos.walk import all_nodes, subgraphs

# Optimizers match patterns of a few nodes, so what a rewrite relied on lies close by.
_REACH_OF_A_PATTERN, _REACH_OF_GROWTH = 4, 8
_SAME_KIND_OF_VALUES = (Behaviour.MOVES, Behaviour.BENDS, Behaviour.STEPS)


@dataclass(frozen=True)
class _Border:
    """The tensors of one model at which a region ends."""

    numbers: Numbering
    shared: Set[int]
    opened: Set[int]
    entered: Set[str] = frozenset()

    def __contains__(self, name: Any) -> bool:
        flow, number = self.numbers.flow, self.numbers[name]
        if name in flow.fixed:
            return name in flow.constants or flow.value(name) is not None
        return number in self.shared and number not in self.opened and name not in self.entered


class Part:
    """One model's side of a region."""

    def __init__(self, outputs: list[str], border: _Border) -> None:
        self.outputs, self.numbers = outputs, border.numbers
        self.flow = flow = border.numbers.flow
        places = sorted(flow.ancestors(outputs, border), key=flow.ranks.__getitem__)
        self.nodes = [flow.nodes[at] for at in places]
        inner = (it for node in self.nodes for body in subgraphs(node) for it in all_nodes(body))
        self.all_nodes = [*self.nodes, *inner]
        self.made = {name for node in self.nodes for name in node.output}
        read = (*(name for at in places for name in flow.reads[at]), *outputs)
        ends = [name for name in dict.fromkeys(read) if name not in self.made]
        self.constants = [name for name in ends if name in flow.fixed]
        self.inputs = {name: self.numbers[name] for name in ends if name not in flow.fixed}
        """With their numbers."""

    def layout(self) -> list[Hashable]:
        """What it does beside arithmetic element by element."""
        nodes = (it for it in self.all_nodes if not is_elementwise(it))
        return [
            (
                self.numbers.label(node),
                *(self.numbers[it] for at, it in enumerate(node.input) if not is_data(node, at)),
            )
            for node in nodes
        ]

    def form(self, inputs: list[int]) -> Hashable:
        places: dict[str, Hashable] = {it: self.numbers[it] for it in ("", *self.constants)}
        places |= {name: ("input", inputs.index(it)) for name, it in self.inputs.items()}
        steps = []
        for node in self.nodes:
            body = id(node) if any(subgraphs(node)) else None
            steps.append((self.numbers.label(node), body, *map(places.get, node.input)))
            places |= {name: (len(steps), at) for at, name in enumerate(node.output) if name}
        return (*steps, *map(places.get, self.outputs))


class Region:
    """A piece of the original and its counterpart. Its inputs go by their names in the original."""

    def __init__(
        self, matching: Matching, cuts: Sequence[Cut], opened: Set[int] = frozenset()
    ) -> None:
        self.matching, self.cuts, self._flow = matching, cuts, matching.ours.flow
        ours, shared = matching.ours, matching.shared
        joined = {it.ours for it in cuts if it.joins}
        self._opened = opened | {ours[it] for it in joined if shared[ours[it]] == it}
        self.parts = (
            Part([it.ours for it in cuts], _Border(ours, shared.keys(), self._opened, joined)),
            Part([it.theirs for it in cuts], _Border(matching.theirs, shared.keys(), self._opened)),
        )
        self.names = {number: shared[number] for number in self.parts[1].inputs.values()}
        """The name of each input, by its number."""
        self.names |= {number: name for name, number in reversed(self.parts[0].inputs.items())}
        self.inputs = list(self.names.values())
        self.tensors = self.parts[0].made | {it.ours for it in cuts}

    @property
    def nodes(self) -> list[tuple[Runner, NodeProto]]:
        return [(part.numbers.runner, node) for part in self.parts for node in part.all_nodes]

    @property
    def is_whole(self) -> bool:
        """Whether it is all that the two models do."""
        return (
            all(
                it not in self._flow.producers and it not in self._flow.owners for it in self.inputs
            )
            and len(self.cuts) == len(self._flow.graph.output)
            and not any(it.refutable_by for it in self.cuts)
        )

    @property
    def depends_on_sizes(self) -> bool:
        """Whether more than the usual sizes may set its sides apart."""
        measures = any(operator_of(node).measures for _, node in self.nodes)
        reads_sizes = measures or not self._flow.steady.isdisjoint(self.inputs)
        return reads_sizes or self.parts[0].layout() != self.parts[1].layout()

    @property
    def form(self) -> Hashable:
        """The same for the regions of repeated layers, whatever their tensors are named."""
        return tuple(part.form(list(self.names)) for part in self.parts)

    def opening(self, names: Iterable[str]) -> "Region":
        """With the nodes that compute these tensors of the original."""
        numbers = {self.matching.ours[it] for it in names if it in self._flow.producers}
        if numbers <= self._opened:
            return self
        return Region(self.matching, self.cuts, self._opened | numbers)

    def closed(self) -> "Region":
        """With the nodes nearby that decide its inputs' shapes by values, as NonZero does.

        And where only one side reads an input, the other may compute it from another.
        """
        flow, region = self._flow, self
        if sized := flow.sized_by_values.intersection(self.inputs):
            behind = flow.upstream(sized) & flow.sized_by_values
            region = self.opening(behind if len(behind) <= _REACH_OF_GROWTH else ())
        if set(self.parts[0].inputs.values()) == set(self.parts[1].inputs.values()):
            return region
        return region.opening(region._links(_REACH_OF_A_PATTERN, among_inputs=True))

    def grown_backward(self) -> "Region":
        """With what ties its inputs together, and what limits them without mixing values.

        Arithmetic before a single input is left out: it only makes the same values harder to hit.
        """
        region, flow = self.opening(self._links(_REACH_OF_GROWTH, among_inputs=False)), self._flow
        for _ in range(_REACH_OF_A_PATTERN):
            nodes = filter(
                None, (flow.producer(it) for it in region.inputs if it not in flow.steady)
            )
            limits = (it for it in nodes if operator_of(it).behaviour in _SAME_KIND_OF_VALUES)
            region = region.opening(
                name for it in limits if not any(subgraphs(it)) for name in it.output
            )
        return region

    def _links(self, reach: int, among_inputs: bool) -> set[str]:
        """The tensors between its inputs and those on which several of them depend."""
        flow, counts = self._flow, Counter[str]()
        for name in (it for it in self.inputs if it not in flow.steady):
            near = {name}
            for _ in range(reach):
                near |= {
                    it
                    for at in map(flow.producers.get, near)
                    if at is not None
                    for it in flow.reads[at]
                } - flow.steady
            counts.update(near)
        common = {
            it for it, n in counts.items() if n > 1 and (not among_inputs or it in self.inputs)
        }
        links: set[str] = set()
        for name in sorted(
            counts.keys() & flow.producers.keys(), key=lambda it: flow.ranks[flow.producers[it]]
        ):
            is_linked = any(it in common or it in links for it in flow.reads[flow.producers[name]])
            if is_linked and (among_inputs or name not in common):
                links.add(name)
        return links


def regions_of(matching: Matching) -> Iterator[Region]:
    """Cut points that share a changed node are tested together. Shapes are just computed twice."""
    groups: list[tuple[set[Hashable], Region]] = []
    for cut in matching.cuts:
        region = Region(matching, [cut])
        made: set[Hashable] = {
            (part.numbers, it) for part in region.parts for it in part.made - part.flow.steady
        }
        for other in [it for it in groups if it[0] & made]:
            groups.remove(other)
            made, region = made | other[0], Region(matching, [*other[1].cuts, *region.cuts])
        groups.append((made, region))
    return (region.closed() for _, region in groups)
