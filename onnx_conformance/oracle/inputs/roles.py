"""Reads from the graph what each input is for."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from onnx import NodeProto, TensorProto

from onnx_conformance.oracle.execution.dataflow import Dataflow, Use, moves_values, reads_values
from onnx_conformance.oracle.inputs.tables import entries_of


class Kind(Enum):
    """Where an input is of several kinds, the first counts."""

    SLOT = auto()  # An index that is written to, so that a repeat leaves the result undefined.
    INDEX = auto()
    LENGTH = auto()
    MASK = auto()
    COUNT = auto()  # It sets the size of a tensor or a loop, so it must stay small.
    PADS = auto()  # A count that may be negative.
    AXES = auto()
    PARTS = auto()  # Sizes that add up to an axis.
    SHAPE = auto()
    RATIO = auto()  # From 0 up to, but not, 1.
    SCALE = auto()  # Of a quantization, so above 0.
    DIVISOR = auto()
    DATA = auto()


@dataclass(frozen=True)
class Role:
    kind: Kind = Kind.DATA
    bounds: Sequence[int | str] = ()
    """For an index or for parts, the sizes of the axes."""
    landmarks: Sequence[float] = ()
    """Constants and keys that it meets, where ties lie."""
    words: Sequence[str] = ()
    """The same, for strings."""
    may_overflow: bool = False
    """Whether integer arithmetic follows, which is undefined past the ends of the type."""


COMPARISONS = frozenset({"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"})
EXTREMES = frozenset({"Clip", "Max", "Min"})
_FORGET_MAGNITUDE = COMPARISONS | {"ArgMax", "ArgMin", "NonZero", "Shape", "Size"}
_NEVER_OVERFLOW = _FORGET_MAGNITUDE | {
    *("BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor", "Clip", "Max", "Min", "Relu", "Sign"),
    *("ReduceMax", "ReduceMin", "Where"),
}
FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BFLOAT16)
_INTEGER_BITS = {
    getattr(TensorProto, f"{sign}INT{bits}"): bits for sign in ("", "U") for bits in (8, 16, 32, 64)
}
_MOST_LANDMARKS = 256
_REDUCTIONS = ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare")
_OPERANDS = {
    Kind.SLOT: {(op, 1) for op in ("Scatter", "ScatterElements", "ScatterND")},
    Kind.INDEX: {
        *((op, 1) for op in ("Gather", "GatherElements", "GatherND", "GatherBlockQuantized")),
        ("RotaryEmbedding", 3),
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
        *((op, 1) for op in ("Expand", "Tile", "OneHot", "TopK", "Upsample", "DFT")),
        *((op, 1) for op in ("CenterCropPad", "Col2Im", "AffineGrid")),
        *(("Range", position) for position in range(3)),
        *(("Resize", position) for position in (1, 2, 3)),
        *(("HannWindow", 0), ("MaxUnpool", 2)),
    },
    Kind.PADS: {("Pad", 1)},
    Kind.RATIO: {("Dropout", 1)},
    Kind.SCALE: {
        *(("QuantizeLinear", 1), ("DequantizeLinear", 1)),
        *((op, position) for op in ("QLinearConv", "QLinearMatMul") for position in (1, 4, 6)),
    },
    Kind.DIVISOR: {("Div", 1), ("Mod", 1), ("Slice", 4)},
}
_BOUNDED = (Kind.SLOT, Kind.INDEX, Kind.PARTS)
SIZING = (Kind.COUNT, Kind.PADS)
_KIND_OF_OPERAND = {operand: kind for kind, operands in _OPERANDS.items() for operand in operands}
COUNTING = frozenset(operator for kind in SIZING for operator, _ in _OPERANDS[kind])


def role_of(name: str, flow: Dataflow, element: int) -> Role:
    is_integer = element not in FLOATS
    direct = [use for use in flow.reach(name, moves_values) if not moves_values(*use)]
    met = [*dict.fromkeys(it for node, _ in direct for it in _landmarks(node, flow))]
    return Role(
        _kind_of_input(name, direct, flow, is_integer),
        [size for use in direct if _kind(*use) in _BOUNDED for size in _bounds(use[0], flow)],
        [it for it in met if not isinstance(it, str)][:_MOST_LANDMARKS],
        [it for it in met if isinstance(it, str)][:_MOST_LANDMARKS],
        is_integer and _may_overflow(name, flow, _INTEGER_BITS.get(element, 64)),
    )


def _kind(node: NodeProto, position: int) -> Kind:
    return _KIND_OF_OPERAND.get((node.op_type, position), Kind.DATA)


def _kind_of_input(name: str, direct: list[Use], flow: Dataflow, is_integer: bool) -> Kind:
    kinds = [_kind(*use) for use in direct]
    if "Range" in flow.operators and any(_meets_positions(*use, flow) for use in direct):
        kinds.append(Kind.LENGTH)
    if any(map(_attends, flow.operators)) and _is_mask(name, direct, flow, is_integer):
        kinds.append(Kind.MASK)
    if flow.operators & COUNTING:
        later = flow.reach(name, _keeps_magnitude)
        kinds += [kind for use in later if (kind := _kind(*use)) in SIZING]
    return min(kinds, key=lambda kind: kind.value, default=Kind.DATA)


def _landmarks(node: NodeProto, flow: Dataflow) -> list[float | str]:
    constants = (it for name in node.input for it in flow.elements(name))
    return [*constants, *(key for key, _ in entries_of(node))]


def _bounds(node: NodeProto, flow: Dataflow) -> list[int | str]:
    shape = flow.shape(node.input[node.op_type == "RotaryEmbedding"])
    if not node.op_type.endswith("ND"):
        axis = next((a.i for a in node.attribute if a.name == "axis"), 0)
        shape = [shape[axis]] if -len(shape) <= axis < len(shape) else []
    return [dim for dim in shape if dim]


def _may_overflow(name: str, flow: Dataflow, bits: int) -> bool:
    """Floats and wider integers do not overflow, but a float's way back to an integer may."""

    def stays_narrow(node: NodeProto, position: int) -> bool:
        widths = (_INTEGER_BITS.get(a.i, 0) for a in node.attribute if a.name == "to")
        widens = _makes_floats(node) or max(widths, default=0) > bits
        return _keeps_magnitude(node, position) and not widens

    later = [node for node, _ in flow.reach(name, _keeps_magnitude)]
    integral = flow.reach(name, stays_narrow)
    if any(not moves_values(*use) and use[0].op_type not in _NEVER_OVERFLOW for use in integral):
        return True
    casts = [node for node in later if node.op_type in ("Cast", "CastLike")]
    return any(map(_makes_floats, later)) and not all(map(_makes_floats, casts))


def _keeps_magnitude(node: NodeProto, _position: int) -> bool:
    return node.op_type not in _FORGET_MAGNITUDE


def _makes_floats(node: NodeProto) -> bool:
    targets = (TensorProto.DataType.Name(a.i) for a in node.attribute if a.name == "to")
    return node.op_type == "DequantizeLinear" or any(
        "FLOAT" in target or target == "DOUBLE" for target in targets
    )


def _meets_positions(node: NodeProto, position: int, flow: Dataflow) -> bool:
    if node.op_type not in COMPARISONS:
        return False
    producer = flow.producers.get(flow.origin(node.input[1 - position]))
    return producer is not None and producer.op_type == "Range"


def _attends(operator: str) -> bool:
    return operator == "Softmax" or operator.endswith("Attention")


def _is_mask(name: str, direct: list[Use], flow: Dataflow, is_integer: bool) -> bool:
    """Attention turns a mask into a bias, as `(1 - mask) * -huge` or by a selection."""
    inverted = any(
        node.op_type == "Sub" and position == 1 and flow.numbers(node.input[0]) == [1]
        for node, position in direct
    )
    selects = any(
        node.op_type == "Cast" and any(a.i == TensorProto.BOOL for a in node.attribute)
        for node, _ in flow.reach(name, moves_values)
    )
    is_named = is_integer and "mask" in name.lower()
    return (inverted or selects or is_named) and any(
        _attends(node.op_type) for node, _ in flow.reach(name, reads_values)
    )
