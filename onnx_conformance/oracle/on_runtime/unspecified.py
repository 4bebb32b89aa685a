"""The outputs on which two runtimes may differ, though two models in one runtime never do."""

from collections.abc import Callable
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import holds_floats, leaves
from onnx_conformance.oracle.execution.crashes import may_fail
from onnx_conformance.oracle.execution.interpreter import Step, Trace
from onnx_conformance.oracle.execution.kernels import Operation, Values
from onnx_conformance.oracle.operators import Use, is_data, use_of
from onnx_conformance.oracle.tolerance.rounding import only_moves
from onnx_conformance.protos.inlining import has_definition
from onnx_conformance.protos.walk import attributes_of

Attributes = dict[str, Any]

_FLOAT64_ERROR = 2.0**-44  # A few hundred roundings.
_FLOAT32_ERROR = 2.0**-14
_LARGE_STATE = 100  # A sigmoid errs by up to 1e-6, and an output may by 1e-4.


def unspecified_outputs(trace: Trace, may_narrow: bool) -> set[int]:
    """With `may_narrow`, also those that depend on an integer past 32 bits."""
    tainted = {it for it in trace.inputs + trace.outputs if may_narrow and _is_wide(it.value)}
    for step in trace.steps:
        if not tainted.isdisjoint(step.inputs) or _is_unspecified(step, may_narrow):
            tainted.update(step.outputs)
    return {at for at, it in enumerate(trace.outputs) if it in tainted}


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
    has_fraction = _holds_integers(operands[0]) and given.get("bias", 0) % 1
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
    return _holds_integers(operands[1]) and bool((np.abs(operands[1].astype(float)) >= 2**53).any())


def _gates_a_large_state(_: Attributes, operands: Values) -> bool:
    """A gate that is closed lets a millionth through."""
    return _any_float(lambda it: np.abs(it) > _LARGE_STATE, operands[5:7])


_CORNERS: dict[str, Callable[[Attributes, Values], bool]] = {
    "TopK": lambda given, _: not given.get("sorted", 1),
    "Shrink": _shrinks_ambiguously,
    "DequantizeLinear": _shifts_int32,
    "LinearRegressor": _has_spare_coefficients,
    "Pow": _loses_the_parity,
    "Pad": _crops_and_copies,  # In either order.
    "DynamicQuantizeLinear": lambda _, operands: not operands[0].any(),  # Its formula gives 0 / 0.
    **dict.fromkeys(("GRU", "LSTM"), _gates_a_large_state),
    **dict.fromkeys(("Resize", "Upsample"), _scales_to_a_fraction),
    **dict.fromkeys(("AveragePool", "LpPool", "MaxPool"), _pads_a_dilated_window),
}


def _is_unspecified(step: Step, may_narrow: bool) -> bool:
    operation, node = step.operation, step.operation.node
    operands, results = ([it.value for it in side] for side in (step.inputs, step.outputs))
    data = [
        it if is_data(node, at) and use_of(node, at) is not Use.AXES else None
        for at, it in enumerate(operands)
    ]
    if may_narrow and _is_wide([*data, *results]):  # A Slice's end is no data.
        return True
    if (corner := _CORNERS.get(node.op_type)) and corner(attributes_of(node), operands):
        return True
    return not only_moves(operation) and (
        _any_float(np.isnan, data)
        or _leaves_the_numbers(operation, data, results)
        or _turns_on_subnormals(operation, operands, results)
        or _is_inexact(operation, operands, results)
    )


def _leaves_the_numbers(operation: Operation, data: Values, results: Values) -> bool:
    """The order of a sum decides whether it overflows, and that of a formula whether it is NaN."""
    name = operation.op_type
    if (operation.operator.sums or name == "LRN") and _any_float(np.isinf, results):
        return not _any_float(np.isinf, data)
    return _any_float(np.isnan, results) and has_definition(operation.node)


def _turns_on_subnormals(operation: Operation, operands: Values, results: Values) -> bool:
    """A runtime may set the processor to take such numbers for zero."""
    if any(_may_flush(it) and _is_subnormal(it).any() for it in operands):
        flushed = [np.where(_is_subnormal(it), 0, it) if _may_flush(it) else it for it in operands]
        with may_fail():
            pairs = zip(results, operation(flushed), strict=True)
            return not all(np.allclose(*it, atol=1e-30, equal_nan=True) for it in pairs)
    return False


def _is_inexact(operation: Operation, operands: Values, results: Values) -> bool:
    """Whether integers give another result in float64, as where they overflow on the way.

    Only Div says how a result of integers is rounded, and a mean or a root does not.
    """
    node = operation.node
    whole = [
        _holds_integers(it) and use_of(node, at) is Use.DATA and (at == 0 or is_data(node, at))
        for at, it in enumerate(operands)
    ]
    if operation.op_type == "Div" or not any(whole) or not isinstance(results[0], np.ndarray):
        return False
    with may_fail():
        pairs = zip(operands, whole, strict=True)
        true = operation([it.astype(float) if is_whole else it for it, is_whole in pairs])[0]
        error = _FLOAT64_ERROR if _holds_integers(results[0]) else _FLOAT32_ERROR
        is_like = holds_floats(true) and true.shape == results[0].shape
        return is_like and not np.allclose(results[0], true, error, 0, equal_nan=True)
    return False


def _any_float(test: Callable[[Any], Any], value: Any) -> bool:
    return any(test(it).any() for _, it in leaves(value) if holds_floats(it))


def _may_flush(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype in (np.float32, np.float64)


def _is_subnormal(value: Any) -> Any:
    return (value != 0) & (np.abs(value) < np.finfo(value.dtype).tiny)


def _holds_integers(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "iu"


def _is_wide(value: Any) -> bool:
    return any((it != it.astype(np.int32)).any() for _, it in leaves(value) if _holds_integers(it))
