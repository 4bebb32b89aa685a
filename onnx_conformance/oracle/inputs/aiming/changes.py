"""Matches the nodes of two models by what they do, whatever their tensors are named."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from enum import IntEnum
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from onnx import AttributeProto, GraphProto, NodeProto, TensorProto

from onnx_conformance import files
from onnx_conformance.oracle.execution.arrays import is_float, rounding_unit
from onnx_conformance.oracle.execution.dataflow import digest_of
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.roles import COMPARISONS, EXTREMES
from onnx_conformance.protos.schemas import attribute_defaults, encode
from onnx_conformance.protos.walk import opset_of

# Their constants are limits and settings, which may change without any effect.
_WITHOUT_WEIGHTS = {*COMPARISONS, *EXTREMES, "ConstantOfShape", "Dropout", "Pad", "Range", "Resize"}
_WITH_INTEGER_WEIGHTS = frozenset({"ConvInteger", "MatMulInteger", "Where"})
_SAME_WEIGHT_UNITS = 32
_CHUNK = 2**16


class Novelty(IntEnum):
    NONE = 0
    REWIRED = 1  # The other model has such a node, but feeds it from other nodes.
    ALTERED = 2  # It has none, or another number, with these attributes and constants.


class Reweighting(NamedTuple):
    node: NodeProto
    twin: NodeProto
    operands: int
    """How many differ. Two may make up for each other."""


class Labels:
    """What each node of one model does. Weights are read only for the nodes that are asked for."""

    def __init__(self, runner: Runner) -> None:
        self.flow = runner.flow
        self._opset = opset_of(runner.inlined)
        self._own: dict[int, int] = {}

    @cached_property
    def by_operator(self) -> dict[str, list[NodeProto]]:
        nodes = defaultdict(list)
        for node in self.flow.nodes:
            nodes[node.op_type].append(node)
        return nodes

    def own(self, node: NodeProto) -> int:
        if id(node) not in self._own:
            self._own[id(node)] = hash((self._operator(node), *map(self.flow.digest, node.input)))
        return self._own[id(node)]

    def wired(self, node: NodeProto) -> int:
        return hash((self.own(node), *map(self._source, node.input)))

    def _source(self, name: str) -> Hashable:
        node = None if name in self.flow.constants else self.flow.producers.get(name)
        return self.flow.digest(name) or name if node is None else self.own(node)

    def _operator(self, node: NodeProto) -> Hashable:
        if not node.attribute:
            return node.op_type, frozenset()
        plain = {it.SerializeToString() for it in node.attribute if not it.HasField("g")}
        return node.op_type, frozenset(plain - _defaults(node.op_type, self._opset))

    def weightless(self, node: NodeProto) -> Hashable:
        """The same for nodes that differ in nothing but their constants' values."""
        constants = map(self.flow.constants.get, node.input)
        return self._operator(node), *(it and (it.data_type, *it.dims) for it in constants)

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
        labels = [
            self.flow.digest(node.output[0]) if node.op_type == "Constant" else self.own(node)
            for node in body.node
        ]
        return frozenset(Counter([*filter(None, labels), *map(digest_of, tensors)]).items())


Label = Callable[[Labels, NodeProto], int]


class ChangedNodes:
    def __init__(self, original: Runner, candidate: Runner) -> None:
        self.runners = (original, candidate)
        self._labels = (Labels(original), Labels(candidate))
        self._surpluses: dict[tuple[Label, str], Counter[int]] = {}

    def of(self, runner: Runner, node: NodeProto) -> Novelty:
        if self.is_altered(runner, node):
            return Novelty.ALTERED
        return Novelty.REWIRED if self._is_unmatched(Labels.wired, runner, node) else Novelty.NONE

    def is_altered(self, runner: Runner, node: NodeProto) -> bool:
        return self._is_unmatched(Labels.own, runner, node)

    def _is_unmatched(self, label: Label, runner: Runner, node: NodeProto) -> bool:
        """Whether the node's label is not equally frequent in both models."""
        if (key := (label, node.op_type)) not in self._surpluses:
            old, new = (
                [label(labels, it) for it in labels.by_operator[node.op_type]]
                for labels in self._labels
            )
            self._surpluses[key] = Counter(old)
            self._surpluses[key].subtract(new)
        return bool(self._surpluses[key][label(self._labels[runner is self.runners[1]], node)])

    @cached_property
    def twins(self) -> list[tuple[NodeProto, NodeProto]]:
        """Nodes of the original, each with the candidate's that has other values in a constant."""
        groups: dict[Hashable, tuple[list[NodeProto], ...]] = defaultdict(lambda: ([], []))
        for side, labels in enumerate(self._labels):
            for node in labels.flow.nodes:
                has_weights = not labels.flow.constants.keys().isdisjoint(node.input)
                is_shared = node.op_type in self._labels[1 - side].flow.operators
                if has_weights and is_shared and self.is_altered(self.runners[side], node):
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
        return old.own(ours) != new.own(theirs) and all(
            a == b or old.maker(a) == new.maker(b)
            for a, b in zip(ours.input, theirs.input, strict=True)
        )

    @cached_property
    def reweighted(self) -> list[Reweighting]:
        """The twins whose weights differ by more than rounding."""
        found = (Reweighting(*pair, self._weights_apart(*pair)) for pair in self.twins)
        return [it for it in found if it.operands]

    def _weights_apart(self, node: NodeProto, twin: NodeProto) -> int:
        old, new = (runner.flow.constants for runner in self.runners)
        return sum(
            _differ(old[ours], new[theirs], at == 0 or node.op_type in _WITH_INTEGER_WEIGHTS)
            for at, (ours, theirs) in enumerate(zip(node.input, twin.input, strict=True))
            if ours in old and node.op_type not in _WITHOUT_WEIGHTS
        )

    def new_branches(self) -> Iterator[tuple[Runner, NodeProto, AttributeProto]]:
        """The branches of either model's Ifs that the other model does not have."""
        for runner, ours, theirs in zip(
            self.runners, self._labels, self._labels[::-1], strict=True
        ):
            known = {theirs.of_body(it.g) for n in theirs.by_operator["If"] for it in n.attribute}
            for node in ours.by_operator["If"]:
                new = (it for it in node.attribute if ours.of_body(it.g) not in known)
                yield from ((runner, node, branch) for branch in new)


@cache
def _defaults(operator: str, opset: int) -> frozenset[bytes]:
    """Some optimizers spell these attributes out."""
    defaults = attribute_defaults(operator, opset).items()
    return frozenset(encode(operator, opset, *it).SerializeToString() for it in defaults)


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
