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


_CORNERS: dict[str, Callable[[Attributes, Values], bool]] = {
    "TopK": lambda given, _: not given.get("sorted", 1),
    "Shrink": _shrinks_ambiguously,
    "Pad": _crops_and_copies,  # In either order.
    "DynamicQuantizeLinear": lambda _, operands: not operands[0].any(),  # Its formula gives 0 / 0.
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
        or _has_a_fraction(operation, operands, data, results)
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


def _has_a_fraction(operation: Operation, operands: Values, data: Values, results: Values) -> bool:
    """Only Div says how a result of integers is rounded, and a mean or a root does not."""
    if operation.op_type != "Div" and _holds_integers(results[0]):
        pairs = zip(operands, map(_holds_integers, data), strict=True)
        with may_fail():
            true = operation([it.astype(float) if is_whole else it for it, is_whole in pairs])[0]
            return holds_floats(true) and bool((true % 1 != 0).any())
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
