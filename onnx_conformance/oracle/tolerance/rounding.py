"""Where and how a node rounds, from its operator's record and its operands."""

from functools import cache
from typing import Any

import numpy as np
from onnx import AttributeProto, defs

from onnx_conformance.oracle.execution.arrays import (
    holds_floats,
    magnitude,
    rounding_unit,
    smallest_normal,
)
from onnx_conformance.oracle.execution.kernels import Operation, Values
from onnx_conformance.oracle.operators import Behaviour, ErrorScale, is_data

_LARGE_WEIGHT = 2**16  # From here on, a perturbed copy of a weight costs more than its product.
# Adding one of these and taking it away again is the usual way to round to a whole number.
_ROUNDING_CONSTANTS = {"float32": (2**23, 1.5 * 2**23), "float64": (2**52, 1.5 * 2**52)}


def only_moves(operation: Operation) -> bool:
    """Also where it asks whether values are numbers, or looks them up: NaN stays what it is."""
    operator = operation.operator
    looks_up = operator.tests_for_nan or operator.behaviour is Behaviour.UNKNOWN
    return (
        operation.function is not None
        or operation.op_type == "BitCast"
        or operator.behaviour is Behaviour.MOVES
        or (looks_up and not operator.rounds)
    )


def rounds(operation: Operation) -> bool:
    return operation.function is None and operation.operator.rounds


def rounds_integers(operation: Operation, operands: Values) -> bool:
    return operation.operator.rounds_int64 and operands[0].dtype == np.int64


def rounds_on_purpose(operation: Operation, operands: Values) -> bool:
    return operation.op_type in ("Add", "Sub") and any(
        value.size == 1 and abs(value.item()) in _ROUNDING_CONSTANTS.get(value.dtype.name, ())
        for value in operands
    )


def is_perturbed(operation: Operation, position: int, value: Any) -> bool:
    """Settings are not, since a perturbation would turn them into other settings."""
    if not holds_floats(value) or value.dtype.itemsize < 2:
        return False
    is_weight = (
        operation.operator.sums and position == 1 and operation.op_type not in ("Mean", "Sum")
    )
    if is_weight and value.size >= _LARGE_WEIGHT:
        return False  # Perturbing the other factor moves the products as far.
    return is_data(operation.node, position)


def error_floor(operation: Operation, operands: Values) -> Any:
    """The least magnitude that a result's error is taken from."""
    match operation.operator.error_scale:
        case ErrorScale.LARGEST if not _takes_nearest(operation):
            return float(magnitude(operands[0]).max(initial=0))
        case ErrorScale.UNDERFLOW:  # A zero may then be any tiny number.
            dtype = operands[0].dtype
            return smallest_normal(dtype) / (1 if dtype == np.float16 else rounding_unit(dtype))
        case ErrorScale.ONE:
            return 1.0
        case ErrorScale.ONE_BELOW_ZERO:
            return (operands[0] < 0).astype(np.float32)
        case ErrorScale.OPERAND:
            return np.abs(operands[0])
    return None


def _takes_nearest(operation: Operation) -> bool:
    modes = (attribute.s for attribute in operation.node.attribute if attribute.name == "mode")
    return operation.op_type in ("Resize", "Upsample") and next(modes, b"nearest") == b"nearest"


def denominator_position(operation: Operation, operands: Values) -> int | None:
    position = operation.operator.pole
    if position is None or not holds_floats(operands[position]):
        return None
    return None if operation.op_type == "Pow" and (operands[1] >= 0).all() else position


def has_decimal_default(operation: Operation) -> bool:
    """A default such as 1e-5 is a float32 to onnxruntime, and a float64 to many optimizers."""
    return not _decimal_defaults(operation.op_type) <= {it.name for it in operation.node.attribute}


@cache
def _decimal_defaults(op: str) -> set[str]:
    attributes = defs.get_schema(op).attributes if defs.has(op) else {}
    defaults = {name: it.default_value for name, it in attributes.items()}
    # What is no multiple of 1/256 is a decimal fraction that float32 has rounded.
    return {n for n, it in defaults.items() if it.type == AttributeProto.FLOAT and it.f * 256 % 1}
