"""Reads from the graph what each input is for."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from math import prod

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, numpy_helper

from onnx_conformance import files
from onnx_conformance.oracle.interface import dimensions
from onnx_conformance.walk import all_graphs, subgraphs


class Kind(Enum):
    DATA = auto()
    INDEX = auto()
    LENGTH = auto()
    MASK = auto()
    COUNT = auto()  # It sets the size of a tensor or a loop, so it must stay small.
    AXES = auto()
    SHAPE = auto()
    DIVISOR = auto()


@dataclass(frozen=True)
class Role:
    kind: Kind = Kind.DATA
    bound: int | None = None
    """For an index, the size of what it reads."""
    landmarks: Sequence[float] = ()
    """Constants that it meets, where ties and branches lie."""
    steers: bool = False
    """Whether an If's condition depends on it."""


Use = tuple[NodeProto, int]
_SMALL_CONSTANT = 8
_COMPARISONS = frozenset({"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"})
_FORGET_VALUES = frozenset({"Shape", "Size"})
_FORGET_MAGNITUDE = _FORGET_VALUES | _COMPARISONS | {"ArgMax", "ArgMin", "NonZero"}
_MOVE_FIRST_OPERAND = frozenset(
    {"Cast", "CastLike", "Expand", "Flatten", "Gather", "Identity", "Reshape", "Slice", "Split"}
    | {"Squeeze", "Tile", "Transpose", "Unsqueeze", "DequantizeLinear"}
)
_REDUCTIONS = ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare")
_OPERANDS = {
    Kind.INDEX: {
        *((op, 1) for op in ("Gather", "GatherElements", "GatherND", "ScatterElements")),
        *((op, 1) for op in ("Scatter", "ScatterND")),
    },
    Kind.LENGTH: {("LSTM", 4), ("GRU", 4), ("RNN", 4), ("ReverseSequence", 1)},
    Kind.AXES: {
        *((op, 1) for op in ("Squeeze", "Unsqueeze", "CumSum")),
        *((f"Reduce{name}", 1) for name in _REDUCTIONS),
        *(("Slice", 3), ("Pad", 3)),
    },
    Kind.SHAPE: {("Reshape", 1)},
    Kind.COUNT: {
        *((op, 0) for op in ("ConstantOfShape", "Loop", "BlackmanWindow", "HammingWindow")),
        *((op, 1) for op in ("Expand", "Tile", "Pad", "OneHot", "TopK", "Upsample", "DFT")),
        *((op, 1) for op in ("CenterCropPad", "Col2Im", "AffineGrid")),
        *(("Range", position) for position in range(3)),
        *(("Resize", position) for position in (1, 2, 3)),
        *(("HannWindow", 0), ("MaxUnpool", 2)),
    },
    Kind.DIVISOR: {("Div", 1), ("Mod", 1), ("Slice", 4)},
}
_KIND_OF_OPERAND = {operand: kind for kind, operands in _OPERANDS.items() for operand in operands}


class Dataflow:
    """Who reads and writes each name, across subgraphs."""

    def __init__(self, graph: GraphProto, nodes: Sequence[NodeProto]) -> None:
        self.nodes = nodes
        self._graph = graph
        self._uses: dict[str, list[Use]] = defaultdict(list)
        self._aliases: dict[str, list[str]] = defaultdict(list)
        self._producers: dict[str, NodeProto] = {}
        self.operators = {node.op_type for node in nodes}
        for node in nodes:
            for position, name in enumerate(node.input):
                self._uses[name].append((node, position))
            self._producers.update(dict.fromkeys(node.output, node))
            if node.op_type in ("If", "Loop", "Scan"):
                self._link_subgraphs(node)

    def _link_subgraphs(self, node: NodeProto) -> None:
        for body in subgraphs(node):
            for outer, inner in zip(node.input, body.input, strict=False):
                self._aliases[outer].append(inner.name)
            for inner, outer in zip(reversed(body.output), reversed(node.output), strict=False):
                self._aliases[inner.name].append(outer)

    @cached_property
    def constants(self) -> dict[str, TensorProto]:
        found = {t.name: t for graph in all_graphs(self._graph) for t in graph.initializer}
        for node in self.nodes:
            if node.op_type == "Constant" and node.attribute and node.output:
                value = node.attribute[0]
                if value.name == "value":
                    found[node.output[0]] = value.t
                elif value.name in ("value_int", "value_ints", "value_float", "value_floats"):
                    single = [value.i if value.name == "value_int" else value.f]
                    numbers = [*value.ints, *value.floats] or single
                    found[node.output[0]] = numpy_helper.from_array(np.array(numbers))
        return found

    def numbers(self, name: str) -> list[float]:
        """The finite values of a small numeric constant; none for anything else."""
        tensor = self.constants.get(name)
        while tensor is None and (moved := self._moved_from(name)):
            tensor, name = self.constants.get(moved), moved
        if tensor is None or prod(tensor.dims) > _SMALL_CONSTANT:
            return []
        if tensor.data_type == TensorProto.STRING:
            return []
        values = files.tensor_array(tensor).astype(np.float64).ravel()
        return list(values[np.isfinite(values)].tolist())

    def shape(self, name: str) -> Sequence[int | str | None]:
        if name in self.constants:
            return self.constants[name].dims
        for value in (*self._graph.input, *self._graph.value_info):
            if value.name == name:
                return dimensions(value.type) or ()
        producer = self._producers.get(name)
        if producer is not None and producer.op_type in ("Cast", "DequantizeLinear", "Identity"):
            return self.shape(producer.input[0])
        return ()

    def _moved_from(self, name: str) -> str | None:
        node = self._producers.get(name)
        return node.input[0] if node is not None and node.op_type in _MOVE_FIRST_OPERAND else None

    def role(self, name: str) -> Role:
        direct = list(self._reach(name, _moves_values))
        steers = "If" in self.operators and any(op.op_type == "If" for op, _ in self._later(name))
        met = [node for node, position in direct if not _moves_values(node, position)]
        if steers:
            met += [node for node, _ in self._later(name) if node.op_type in _COMPARISONS]
        landmarks = list(dict.fromkeys(value for node in met for value in self._landmarks(node)))
        bounds = [self._bound(node) for node, at in direct if _kind(node, at) is Kind.INDEX]
        bound = min(filter(None, bounds), default=None)
        return Role(self._kind_of_input(name, direct), bound, landmarks, steers)

    def _kind_of_input(self, name: str, direct: list[Use]) -> Kind:
        kinds = {_kind(node, position) for node, position in direct}
        if any(self._is_compared_with_positions(node, at) for node, at in direct):
            kinds.add(Kind.LENGTH)
        if "Softmax" in self.operators and self._is_mask(name, direct):
            kinds.add(Kind.MASK)
        later = self._reach(name, lambda node, _: node.op_type not in _FORGET_MAGNITUDE)
        if any(_kind(node, position) is Kind.COUNT for node, position in later):
            kinds.add(Kind.COUNT)
        return next((kind for kind in Kind if kind in kinds and kind is not Kind.DATA), Kind.DATA)

    def _reach(self, name: str, passes: Callable[[NodeProto, int], bool]) -> Iterator[Use]:
        """The uses of a name, and of the outputs of each use that `passes`."""
        pending, seen = [name], {name, ""}
        while pending:
            current = pending.pop()
            onward = list(self._aliases.get(current, ()))
            for node, position in self._uses.get(current, ()):
                yield node, position
                if passes(node, position):
                    onward.extend(node.output)
            pending.extend(output for output in onward if output not in seen)
            seen.update(onward)

    def _later(self, name: str) -> Iterator[Use]:
        return self._reach(name, lambda node, _: node.op_type not in _FORGET_VALUES)

    def _landmarks(self, node: NodeProto) -> list[float]:
        limits = [a.f for a in node.attribute if a.name in ("min", "max", "alpha", "lambd")]
        return [value for name in node.input for value in self.numbers(name)] + limits

    def _bound(self, node: NodeProto) -> int | None:
        shape = self.shape(node.input[0])
        if not node.op_type.endswith("ND"):
            axis = next((a.i for a in node.attribute if a.name == "axis"), 0)
            shape = [shape[axis]] if -len(shape) <= axis < len(shape) else []
        return min((dim for dim in shape if isinstance(dim, int)), default=None)

    def _is_compared_with_positions(self, node: NodeProto, position: int) -> bool:
        if node.op_type not in _COMPARISONS or len(node.input) != 2:
            return False
        other = node.input[1 - position]
        while moved := self._moved_from(other):
            other = moved
        return other in self._producers and self._producers[other].op_type == "Range"

    def _is_mask(self, name: str, direct: list[Use]) -> bool:
        """Attention turns a mask into a bias, as `(1 - mask) * -huge` or by a selection."""
        for node, position in direct:
            if node.op_type == "Sub" and position == 1 and self.numbers(node.input[0]) == [1]:
                break
            if node.op_type == "Cast" and any(a.i == TensorProto.BOOL for a in node.attribute):
                break
        else:
            return False
        return any(node.op_type == "Softmax" for node, _ in self._later(name))


def _moves_values(node: NodeProto, position: int) -> bool:
    return node.op_type == "Concat" or (position == 0 and node.op_type in _MOVE_FIRST_OPERAND)


def _kind(node: NodeProto, position: int) -> Kind:
    return _KIND_OF_OPERAND.get((node.op_type, position), Kind.DATA)
