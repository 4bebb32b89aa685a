"""Cuts out the regions between cut points, each as a pair of small models."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TypeProto, helper, numpy_helper

from onnx_conformance.oracle.execution.dataflow import Dataflow
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.operators import Behaviour, is_data, is_elementwise, operator_of
from onnx_conformance.oracle.regions.matching import Cut, Matching
from onnx_conformance.oracle.regions.numbering import Numbering
from onnx_conformance.protos.names import Names, rename_tensors, tensor_names
from onnx_conformance.protos.walk import STANDARD_DOMAINS, all_nodes, opset_of, result_of, subgraphs

# Optimizers match patterns of a few nodes, so what a rewrite relied on lies close by.
_REACH_OF_A_PATTERN, _REACH_OF_GROWTH = 4, 8
_SAME_KIND_OF_VALUES = (Behaviour.MOVES, Behaviour.BENDS, Behaviour.STEPS)


@dataclass(frozen=True)
class _Border:
    """The tensors of one model at which a region ends."""

    numbers: Numbering
    shared: Set[int]
    opened: Set[int]
    entered: Set[str]

    def __contains__(self, name: Any) -> bool:
        flow = self.numbers.flow
        if name in flow.fixed:
            return name in flow.constants or flow.value(name) is not None
        if name not in flow.producers:
            return True
        number = self.numbers[name]
        return number in self.shared and number not in self.opened and name not in self.entered


@dataclass(frozen=True)
class Part:
    """One model's side of a region."""

    flow: Dataflow
    nodes: list[NodeProto]
    outputs: list[str]
    constants: list[str]
    inputs: dict[str, int]
    """With their numbers."""

    @classmethod
    def behind(cls, outputs: list[str], border: _Border) -> "Part":
        flow = border.numbers.flow
        places = sorted(flow.ancestors(outputs, border), key=flow.ranks.__getitem__)
        nodes = [flow.nodes[at] for at in places]
        made = {name for node in nodes for name in node.output}
        read = (*(name for at in places for name in flow.reads[at]), *outputs)
        ends = [name for name in dict.fromkeys(read) if name not in made]
        inputs = {name: border.numbers[name] for name in ends if name not in flow.fixed}
        return cls(flow, nodes, outputs, [name for name in ends if name in flow.fixed], inputs)

    @property
    def all_nodes(self) -> list[NodeProto]:
        inner = (it for node in self.nodes for body in subgraphs(node) for it in all_nodes(body))
        return [*self.nodes, *inner]

    @property
    def operators(self) -> list[str]:
        return [node.op_type for node in self.nodes]


class Region:
    """A piece of the original and its counterpart. Its inputs go by their names in the original."""

    def __init__(
        self, matching: Matching, cuts: Sequence[Cut], opened: Set[int] = frozenset()
    ) -> None:
        self.matching, self.cuts = matching, cuts
        ours, theirs, shared = matching.ours, matching.theirs, matching.shared
        firsts = {ours[it.ours] for it in cuts if it.joins and shared[ours[it.ours]] == it.ours}
        self._opened = opened | firsts
        entered = {it.ours for it in cuts if it.joins}
        self.parts = (
            Part.behind(
                [it.ours for it in cuts], _Border(ours, shared.keys(), self._opened, entered)
            ),
            Part.behind(
                [it.theirs for it in cuts], _Border(theirs, shared.keys(), self._opened, set())
            ),
        )
        self._names = {number: shared.get(number, "") for number in self.parts[1].inputs.values()}
        self._names |= {number: name for name, number in reversed(self.parts[0].inputs.items())}
        self.inputs = list(self._names.values())

    @property
    def tensors(self) -> set[str]:
        """Those that the original computes in it, or that it is to give."""
        return {name for node in self.parts[0].nodes for name in node.output} | {
            it.ours for it in self.cuts
        }

    @property
    def nodes(self) -> list[tuple[Runner, NodeProto]]:
        runners = (self.matching.original, self.matching.candidate)
        return [
            (it, node)
            for it, part in zip(runners, self.parts, strict=True)
            for node in part.all_nodes
        ]

    @property
    def is_whole(self) -> bool:
        """Whether it is all that the two models do."""
        flow = self.parts[0].flow
        return (
            all(it not in flow.producers and it not in flow.owners for it in self.inputs)
            and len(self.cuts) == len(flow.graph.output)
            and not any(it.refutable_by for it in self.cuts)
        )

    @property
    def rearranges(self) -> bool:
        """Whether the sides differ in more than arithmetic element by element: sizes then count."""
        sides = []
        for numbers, part in zip(
            (self.matching.ours, self.matching.theirs), self.parts, strict=True
        ):
            nodes = [it for it in part.all_nodes if not is_elementwise(it)]
            settings = (
                [numbers[name] for at, name in enumerate(it.input) if not is_data(it, at)]
                for it in nodes
            )
            labels = (numbers.labels[part.flow.producers[result_of(it)]] for it in nodes)
            sides.append(list(zip(labels, settings, strict=True)))
        return (
            sides[0] != sides[1]
            or not self.parts[0].flow.steady.isdisjoint(self.inputs)
            or any(it.op_type in ("Shape", "Size") for it in self.parts[0].all_nodes)
        )

    def opening(self, names: Iterable[str]) -> "Region":
        """With the nodes that compute these tensors of the original."""
        numbers = {self.matching.ours[it] for it in names if it in self.parts[0].flow.producers}
        return (
            self
            if numbers <= self._opened
            else Region(self.matching, self.cuts, self._opened | numbers)
        )

    def closed(self) -> "Region":
        """With the nodes nearby that decide its inputs' shapes by values, as NonZero does.

        And where only one side reads an input, the other may compute it from another.
        """
        flow, region = self.parts[0].flow, self
        if sized := flow.sized_by_values.intersection(self.inputs):
            behind = flow.upstream(sized) & flow.sized_by_values
            region = self.opening(behind if len(behind) <= _REACH_OF_GROWTH else ())
        if set(self.parts[0].inputs.values()) == set(self.parts[1].inputs.values()):
            return region
        return region.opening(region._ways_to_common(_REACH_OF_A_PATTERN, region.inputs))

    def grown_backward(self) -> "Region":
        """With what ties its inputs together, and what limits them without mixing values.

        Arithmetic before a single input is left out: it only makes the same values harder to hit.
        """
        region = self.opening(self._ways_to_common(_REACH_OF_GROWTH))
        for _ in range(_REACH_OF_A_PATTERN):
            makers = {it: self.parts[0].flow.producer(it) for it in region._free_inputs}
            region = region.opening(
                it
                for it, node in makers.items()
                if node
                and operator_of(node).behaviour in _SAME_KIND_OF_VALUES
                and not any(subgraphs(node))
            )
        return region

    @property
    def _free_inputs(self) -> list[str]:
        return [it for it in self.inputs if it not in self.parts[0].flow.steady]

    def _ways_to_common(self, reach: int, among: Sequence[str] | None = None) -> set[str]:
        """The tensors between the inputs, and those on which several of them depend."""
        flow = self.parts[0].flow
        near = [_ancestry(flow, name, reach) for name in self._free_inputs]
        counts = Counter(name for names in near for name in names)
        common = {
            it for it, count in counts.items() if count > 1 and (among is None or it in among)
        }
        ways: set[str] = set()
        for name in sorted(
            counts.keys() & flow.producers.keys(), key=lambda it: flow.ranks[flow.producers[it]]
        ):
            sources = flow.reads[flow.producers[name]]
            is_on_the_way = name not in common or (name in self.inputs and among is not None)
            if is_on_the_way and any(it in common or it in ways for it in sources):
                ways.add(name)
        return ways

    @cached_property
    def form(self) -> Hashable:
        """The same for the regions of repeated layers, whatever their tensors are named."""
        sides = []
        for numbers, part in zip(
            (self.matching.ours, self.matching.theirs), self.parts, strict=True
        ):
            places: dict[str, Hashable] = {it: numbers[it] for it in ("", *part.constants)}
            places |= {
                name: ("input", [*self._names].index(it)) for name, it in part.inputs.items()
            }
            steps = []
            for node in part.nodes:
                label = numbers.labels[part.flow.producers[result_of(node)]]
                body = id(node) if any(subgraphs(node)) else None
                steps.append((label, body, *map(places.get, node.input)))
                places |= {name: (len(steps), at) for at, name in enumerate(node.output) if name}
            sides.append((*steps, *map(places.get, part.outputs)))
        return tuple(sides)

    def runners(self, values: dict[str, Any]) -> tuple[Runner, Runner]:
        """`values` has an example of each input."""
        wholes = (self.matching.original, self.matching.candidate)
        if self.is_whole:
            return wholes
        declared = {it.name: it.type for graph in self.parts[0].flow.graphs for it in graph.input}
        nodes = (node for part in self.parts for node in part.all_nodes)
        # The shape inference of contrib operators often refuses an operand without a rank.
        is_ranked = any(node.domain not in STANDARD_DOMAINS for node in nodes)
        types = {name: _type(values[name], is_ranked) or declared[name] for name in self.inputs}
        before, after = (
            whole.with_model(self._model(part, types))
            for whole, part in zip(wholes, self.parts, strict=True)
        )
        return before, after

    def _model(self, part: Part, types: dict[str, TypeProto]) -> ModelProto:
        flow = part.flow
        model: ModelProto = ModelProto.FromString(flow.dialect.header)
        graph = model.graph
        graph.name = "region"
        graph.node.extend(part.nodes)
        sparse = {it.values.name: it for inner in flow.graphs for it in inner.sparse_initializer}
        for name in part.constants:
            if name in sparse:
                graph.sparse_initializer.append(sparse[name])
            else:
                graph.initializer.append(
                    flow.constants.get(name)
                    or numpy_helper.from_array(np.asarray(flow.value(name)))
                )
                graph.initializer[-1].name = name
        own = tensor_names(graph) - part.inputs.keys()
        unused = Names({*own, *types})
        names = {name: unused.fresh(name) for name in sorted(own & types.keys())}
        names |= {
            name: self._names[it] for name, it in part.inputs.items() if name != self._names[it]
        }
        if names:
            rename_tensors(graph, names)
        for name in (names.get(it, it) for it in part.outputs):
            if (
                name in types
                or name in part.constants
                or any(it.name == name for it in graph.output)
            ):
                graph.node.append(
                    helper.make_node("Identity", [name], [name := unused.fresh(name)])
                )
            graph.output.add(name=name)
        graph.input.extend(helper.make_value_info(name, kind) for name, kind in types.items())
        if not opset_of(model):
            model.opset_import.add(domain="", version=14)
        return model


def _type(value: Any, is_ranked: bool) -> TypeProto | None:
    if isinstance(value, list) and value and (item := _type(value[0], False)):
        return helper.make_sequence_type_proto(item)
    if not isinstance(value, np.ndarray):
        return None
    element = helper.np_dtype_to_tensor_dtype(value.dtype)
    return helper.make_tensor_type_proto(element, [None] * value.ndim if is_ranked else None)


def _ancestry(flow: Dataflow, name: str, reach: int) -> set[str]:
    found, latest = {name}, {name}
    for _ in range(reach):
        places = (flow.producers[it] for it in latest if it in flow.producers)
        latest = {it for at in places for it in flow.reads[at] if it not in flow.steady} - found
        found |= latest
    return found


def regions_of(matching: Matching) -> Iterator[Region]:
    """Cut points that share a changed node are tested together. Shapes are just computed twice."""
    if len(matching.cuts) == 1:
        yield Region(matching, matching.cuts).closed()
        return
    groups: list[tuple[set[Hashable], list[Cut]]] = []
    for cut in matching.cuts:
        parts = enumerate(Region(matching, [cut]).parts)
        names = ((side, part, result_of(node)) for side, part in parts for node in part.nodes)
        nodes: set[Hashable] = {
            (side, name) for side, part, name in names if name not in part.flow.steady
        }
        touching = [it for it in groups if it[0] & nodes]
        groups = [it for it in groups if not it[0] & nodes]
        groups.append(
            (
                nodes.union(*(it[0] for it in touching)),
                [*(c for it in touching for c in it[1]), cut],
            )
        )
    yield from (Region(matching, cuts).closed() for _, cuts in groups)
