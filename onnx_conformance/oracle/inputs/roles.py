"""Reads from the graph what each input is for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from onnx import NodeProto, TensorProto

from onnx_conformance.oracle.execution.dataflow import Dataflow, Use, moves_values


class Kind(Enum):
    """Where an input is of several kinds, the first counts."""

    INDEX = auto()
    LENGTH = auto()
    MASK = auto()
    COUNT = auto()  # It sets the size of a tensor or a loop, so it must stay small.
    AXES = auto()
    PARTS = auto()  # Sizes that add up to an axis.
    SHAPE = auto()
    RATIO = auto()  # From 0 up to, but not, 1.
    DIVISOR = auto()
    DATA = auto()


@dataclass(frozen=True)
class Role:
    kind: Kind = Kind.DATA
    bound: int | None = None
    """For an index or for parts, the size of the axis."""
    landmarks: Sequence[float] = ()
    """Constants that it meets, where ties and branches lie."""
    steers: bool = False
    """Whether an If's condition depends on it."""


_COMPARISONS = frozenset({"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"})
_FORGET_VALUES = frozenset({"Shape", "Size"})
_FORGET_MAGNITUDE = _FORGET_VALUES | _COMPARISONS | {"ArgMax", "ArgMin", "NonZero"}
_THRESHOLDS = {"Clip": ("min", "max"), "ThresholdedRelu": ("alpha",), "Shrink": ("lambd",)}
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
    Kind.PARTS: {("Split", 1), ("SplitToSequence", 1)},
    Kind.SHAPE: {("Reshape", 1)},
    Kind.COUNT: {
        *((op, 0) for op in ("ConstantOfShape", "Loop", "BlackmanWindow", "HammingWindow")),
        *((op, 1) for op in ("Expand", "Tile", "Pad", "OneHot", "TopK", "Upsample", "DFT")),
        *((op, 1) for op in ("CenterCropPad", "Col2Im", "AffineGrid")),
        *(("Range", position) for position in range(3)),
        *(("Resize", position) for position in (1, 2, 3)),
        *(("HannWindow", 0), ("MaxUnpool", 2)),
    },
    Kind.RATIO: {("Dropout", 1)},
    Kind.DIVISOR: {("Div", 1), ("Mod", 1), ("Slice", 4)},
}
_BOUNDED = (Kind.INDEX, Kind.PARTS)
_KIND_OF_OPERAND = {operand: kind for kind, operands in _OPERANDS.items() for operand in operands}
_COUNTING = frozenset(operator for operator, _ in _OPERANDS[Kind.COUNT])


def role_of(name: str, flow: Dataflow) -> Role:
    direct = [use for use in flow.reach(name, moves_values) if not moves_values(*use)]
    met = [node for node, _ in direct]
    steers = "If" in flow.operators and any(n.op_type == "If" for n in _dependents(name, flow))
    if steers:
        met += [node for node in _dependents(name, flow) if node.op_type in _COMPARISONS]
    landmarks = dict.fromkeys(value for node in met for value in _landmarks(node, flow))
    bounds = [_bound(node, flow) for node, at in direct if _kind(node, at) in _BOUNDED]
    bound = min(filter(None, bounds), default=None)
    return Role(_kind_of_input(name, direct, flow), bound, list(landmarks), steers)


def _kind(node: NodeProto, position: int) -> Kind:
    return _KIND_OF_OPERAND.get((node.op_type, position), Kind.DATA)


def _kind_of_input(name: str, direct: list[Use], flow: Dataflow) -> Kind:
    kinds = [_kind(*use) for use in direct]
    if "Range" in flow.operators and any(_meets_positions(*use, flow) for use in direct):
        kinds.append(Kind.LENGTH)
    if "Softmax" in flow.operators and _is_mask(name, direct, flow):
        kinds.append(Kind.MASK)
    if flow.operators & _COUNTING:
        later = flow.reach(name, lambda node, _: node.op_type not in _FORGET_MAGNITUDE)
        kinds += [kind for use in later if (kind := _kind(*use)) is Kind.COUNT]
    return min(kinds, key=lambda kind: kind.value, default=Kind.DATA)


def _dependents(name: str, flow: Dataflow) -> Iterator[NodeProto]:
    return (n for n, _ in flow.reach(name, lambda node, _: node.op_type not in _FORGET_VALUES))


def _landmarks(node: NodeProto, flow: Dataflow) -> list[float]:
    thresholds = [a.f for a in node.attribute if a.name in _THRESHOLDS.get(node.op_type, ())]
    return [value for name in node.input for value in flow.numbers(name)] + thresholds


def _bound(node: NodeProto, flow: Dataflow) -> int | None:
    shape = flow.shape(node.input[0])
    if not node.op_type.endswith("ND"):
        axis = next((a.i for a in node.attribute if a.name == "axis"), 0)
        shape = [shape[axis]] if -len(shape) <= axis < len(shape) else []
    return min((dim for dim in shape if isinstance(dim, int)), default=None)


def _meets_positions(node: NodeProto, position: int, flow: Dataflow) -> bool:
    if node.op_type not in _COMPARISONS:
        return False
    producer = flow.producers.get(flow.origin(node.input[1 - position]))
    return producer is not None and producer.op_type == "Range"


def _is_mask(name: str, direct: list[Use], flow: Dataflow) -> bool:
    """Attention turns a mask into a bias, as `(1 - mask) * -huge` or by a selection."""
    inverted = any(
        node.op_type == "Sub" and position == 1 and flow.numbers(node.input[0]) == [1]
        for node, position in direct
    )
    selects = any(
        node.op_type == "Cast" and any(a.i == TensorProto.BOOL for a in node.attribute)
        for node, _ in flow.reach(name, moves_values)
    )
    return (inverted or selects) and any(n.op_type == "Softmax" for n in _dependents(name, flow))
