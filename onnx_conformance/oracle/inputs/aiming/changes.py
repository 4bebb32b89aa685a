"""Matches the nodes of two models by what they do, whatever their tensors are named."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from enum import IntEnum
from functools import cached_property

import numpy as np
from onnx import AttributeProto, GraphProto, NodeProto, TensorProto

from onnx_conformance import files
from onnx_conformance.oracle.execution.arrays import is_float, rounding_unit
from onnx_conformance.oracle.execution.dataflow import Dataflow, digest_of
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.roles import COMPARISONS, EXTREMES
from onnx_conformance.protos.walk import subgraphs

# Their constants are limits and settings, which may change without any effect.
_WITHOUT_WEIGHTS = {*COMPARISONS, *EXTREMES, "ConstantOfShape", "Dropout", "Pad", "Range", "Resize"}
_WITH_INTEGER_WEIGHTS = frozenset({"ConvInteger", "MatMulInteger", "Where"})
_SAME_WEIGHT_UNITS = 32
_CHUNK = 2**16


class Change(IntEnum):
    NONE = 0
    REWIRED = 1  # The other model has such a node, but feeds it from other nodes.
    ALTERED = 2  # It has none, or another number, with these attributes and constants.


class Labels:
    """What each node of one model does."""

    def __init__(self, flow: Dataflow) -> None:
        self.flow = flow
        self.nodes = [node for node in flow.nodes if node.op_type != "Constant" and node.output]
        self.own = {id(node): self._own(node) for node in self.nodes}
        self.wired = {id(node): self._wired(node) for node in self.nodes}

    def _own(self, node: NodeProto) -> int:
        return hash((_operator(node), *map(self.flow.digest, node.input)))

    def _wired(self, node: NodeProto) -> int:
        producers = self.flow.producers
        sources = [
            self.flow.digest(name) or self.own.get(id(producers.get(name)), name)
            for name in node.input
        ]
        return hash((self.own[id(node)], *sources))

    def weightless(self, node: NodeProto) -> Hashable:
        """The same for nodes that differ in nothing but their constants' values."""
        constants = map(self.flow.constants.get, node.input)
        return _operator(node), *(it and (it.data_type, *it.dims) for it in constants)

    def maker(self, name: str) -> Hashable:
        """What kind of node a tensor comes from; for an input, its name."""
        if name in self.flow.constants:
            return "Constant"
        node = self.flow.producers.get(name)
        return (name,) if node is None else self.weightless(node)

    def of_body(self, body: GraphProto) -> Hashable:
        """Sibling branches may give one name to different constants, so these are read anew."""
        held = [a.t for node in body.node if node.op_type == "Constant" for a in node.attribute]
        tensors = [tensor for tensor in (*body.initializer, *held) if tensor.data_type]
        labels = [self.own.get(id(node)) or self.flow.digest(node.output[0]) for node in body.node]
        return frozenset(Counter([*filter(None, labels), *map(digest_of, tensors)]).items())


class Changes:
    def __init__(self, original: Runner, candidate: Runner) -> None:
        self.runners = (original, candidate)
        self._labels = old, new = Labels(original.flow), Labels(candidate.flow)
        self._altered = _unmatched(old.own, new.own)
        self._rewired = _unmatched(old.wired, new.wired)

    def of(self, node: NodeProto) -> Change:
        if id(node) in self._altered:
            return Change.ALTERED
        return Change.REWIRED if id(node) in self._rewired else Change.NONE

    @cached_property
    def twins(self) -> list[tuple[NodeProto, NodeProto]]:
        """Nodes of the original, each with the candidate's that has other values in a constant."""
        groups: dict[Hashable, tuple[list[NodeProto], ...]] = defaultdict(lambda: ([], []))
        for side, labels in enumerate(self._labels):
            for node in labels.nodes:
                if id(node) in self._altered:
                    groups[labels.weightless(node)][side].append(node)
        pairs = []
        for ours, theirs in groups.values():
            named = {node.output[0]: node for node in theirs}
            if len(ours) == 1 == len(theirs):
                named = {ours[0].output[0]: theirs[0]}
            pairs += [(node, named[node.output[0]]) for node in ours if node.output[0] in named]
        return [pair for pair in pairs if self._are_twins(*pair)]

    def _are_twins(self, ours: NodeProto, theirs: NodeProto) -> bool:
        old, new = self._labels
        return old.own[id(ours)] != new.own[id(theirs)] and all(
            a == b or old.maker(a) == new.maker(b)
            for a, b in zip(ours.input, theirs.input, strict=True)
        )

    @cached_property
    def reweighted(self) -> list[tuple[NodeProto, NodeProto]]:
        """The twins whose weights differ by more than rounding."""
        return [pair for pair in self.twins if self._has_other_weights(*pair)]

    def _has_other_weights(self, node: NodeProto, twin: NodeProto) -> bool:
        old, new = (runner.flow.constants for runner in self.runners)
        return node.op_type not in _WITHOUT_WEIGHTS and any(
            _differ(old[ours], new[theirs], at == 0 or node.op_type in _WITH_INTEGER_WEIGHTS)
            for at, (ours, theirs) in enumerate(zip(node.input, twin.input, strict=True))
            if ours in old
        )

    def new_branches(self) -> Iterator[tuple[Runner, NodeProto, AttributeProto]]:
        """The branches of either model's Ifs that the other model does not have."""
        for runner, ours, theirs in zip(
            self.runners, self._labels, self._labels[::-1], strict=True
        ):
            known = {theirs.of_body(body) for node in theirs.nodes for body in subgraphs(node)}
            for node in (node for node in ours.nodes if node.op_type == "If"):
                new = (it for it in node.attribute if ours.of_body(it.g) not in known)
                yield from ((runner, node, branch) for branch in new)


def _operator(node: NodeProto) -> Hashable:
    plain = (it for it in node.attribute if it.type != AttributeProto.GRAPH)
    return node.op_type, frozenset(it.SerializeToString() for it in plain)


def _differ(old: TensorProto, new: TensorProto, counts_integers: bool) -> bool:
    was, now = files.tensor_array(old).ravel(), files.tensor_array(new).ravel()
    if not is_float(was.dtype):
        return counts_integers and not np.array_equal(was, now)
    share = _SAME_WEIGHT_UNITS * rounding_unit(was.dtype)
    chunks = (slice(start, start + _CHUNK) for start in range(0, was.size, _CHUNK))
    return not all(
        np.allclose(was[it].astype(float), now[it].astype(float), share, 0, equal_nan=True)
        for it in chunks
    )


def _unmatched(old: dict[int, int], new: dict[int, int]) -> set[int]:
    """The nodes whose label is not equally frequent in both models."""
    surplus = Counter(old.values())
    surplus.subtract(new.values())
    return {node for node, label in (old | new).items() if surplus[label]}
