"""For single operators, the attributes and operands that the specification leaves open."""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto
from onnx.helper import np_dtype_to_tensor_dtype

from onnx_conformance.oracle.execution.arrays import any_float, holds_integers
from onnx_conformance.oracle.execution.kernels import Values

Attributes = dict[str, Any]

_LARGE_STATE = 100  # A sigmoid errs by up to 1e-6, and an output may by 1e-4.


def _crops_and_copies(given: Attributes, operands: Values) -> bool:
    pads = np.asarray(given["pads"] if "pads" in given else operands[1])
    return given.get("mode") in (b"reflect", b"wrap") and {-1, 1} <= set(np.sign(pads))


def _pads_a_dilated_window(given: Attributes, _: Values) -> bool:
    """onnxruntime leaves the dilation out of the padding."""
    return b"SAME" in given.get("auto_pad", b"") and any(
        it > 1 for it in given.get("dilations", ())
    )


def _shrinks_ambiguously(given: Attributes, operands: Values) -> bool:
    """Both of its conditions hold, or its bias may be rounded first or last."""
    has_fraction = holds_integers(operands[0]) and given.get("bias", 0) % 1
    return bool(given.get("lambd", 0) < 0 or has_fraction)


def _scales_to_a_fraction(given: Attributes, operands: Values) -> bool:
    """Before opset 11, it may then step by its scales or by the ratio of its sizes."""
    if len(operands) > 2:
        return False
    scales = np.asarray(given.get("scales", operands[-1]))
    return bool((np.multiply(operands[0].shape, scales) % 1).any())


def _shifts_int32(_: Attributes, operands: Values) -> bool:
    """Its zero point is supposed to be 0."""
    return operands[0].dtype == np.int32 and any(np.any(it) for it in operands[2:])


def _has_spare_coefficients(given: Attributes, operands: Values) -> bool:
    return bool(len(given["coefficients"]) != given.get("targets", 1) * operands[0].shape[-1])


def _loses_the_parity(_: Attributes, operands: Values) -> bool:
    """onnxruntime takes the exponent through float64."""
    return holds_integers(operands[1]) and bool((np.abs(operands[1].astype(float)) >= 2**53).any())


def _recurs_loosely(given: Attributes, operands: Values) -> bool:
    """A negative `clip` means nothing, and a closed gate lets a millionth of the state through."""
    is_large = any_float(lambda it: np.abs(it) > _LARGE_STATE, operands[5:7])
    return is_large or given.get("clip", 0) < 0


def _selects_past_the_end(given: Attributes, operands: Values) -> bool:
    data, condition = operands
    return bool(condition[data.shape[given["axis"]] if "axis" in given else data.size :].any())


def _inverts_a_box(_: Attributes, operands: Values) -> bool:
    return bool((operands[1][:, 2:] < operands[1][:, :2]).any())


def _drops_a_sign(given: Attributes, operands: Values) -> bool:
    """float8e8m0 has none."""
    target = given["to"] if "to" in given else np_dtype_to_tensor_dtype(operands[1].dtype)
    return target == TensorProto.FLOAT8E8M0 and bool(np.signbit(operands[0].astype(float)).any())


def _has_fractional_steps(_: Attributes, operands: Values) -> bool:
    """onnxruntime rounds the reciprocal of the result's scale."""
    return not np.isclose(steps := 1 / operands[3], np.round(steps)).all()


CORNERS: dict[str, Callable[[Attributes, Values], bool]] = {
    "TopK": lambda given, _: not given.get("sorted", 1),
    "Shrink": _shrinks_ambiguously,
    "Compress": _selects_past_the_end,
    "RoiAlign": _inverts_a_box,
    "DequantizeLinear": _shifts_int32,
    "LinearRegressor": _has_spare_coefficients,
    "Pow": _loses_the_parity,
    "QLinearSoftmax": _has_fractional_steps,
    "Pad": _crops_and_copies,  # In either order.
    "DynamicQuantizeLinear": lambda _, operands: not operands[0].any(),  # Its formula gives 0 / 0.
    **dict.fromkeys(("Cast", "CastLike"), _drops_a_sign),
    **dict.fromkeys(("GRU", "LSTM", "RNN"), _recurs_loosely),
    **dict.fromkeys(("Resize", "Upsample"), _scales_to_a_fraction),
    **dict.fromkeys(("AveragePool", "LpPool", "MaxPool"), _pads_a_dilated_window),
}
