"""The outputs on which two runtimes may differ, though two models in one runtime never do."""

from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import any_float, holds_floats, holds_integers, leaves
from onnx_conformance.oracle.execution.crashes import may_fail
from onnx_conformance.oracle.execution.interpreter import Step, Trace
from onnx_conformance.oracle.execution.kernels import Operation, Values
from onnx_conformance.oracle.execution.runtime import is_contrib_mask
from onnx_conformance.oracle.on_runtime.corners import CORNERS
from onnx_conformance.oracle.operators import Use, is_data, use_of
from onnx_conformance.oracle.tolerance.rounding import only_moves
from onnx_conformance.protos.inlining import has_definition
from onnx_conformance.protos.walk import attributes_of

_FLOAT64_ERROR = 2.0**-44  # A few hundred roundings.
_FLOAT32_ERROR = 2.0**-14


def unspecified_outputs(trace: Trace, may_narrow: bool) -> set[int]:
    """With `may_narrow`, also those that depend on an integer past 32 bits."""
    tainted = {it for it in trace.inputs + trace.outputs if may_narrow and _is_wide(it.value)}
    for step in trace.steps:
        if not tainted.isdisjoint(step.inputs) or _is_unspecified(step, may_narrow):
            tainted.update(step.outputs)
    return {at for at, it in enumerate(trace.outputs) if it in tainted}


def _is_unspecified(step: Step, may_narrow: bool) -> bool:
    operation, node = step.operation, step.operation.node
    operands, results = ([it.value for it in side] for side in (step.inputs, step.outputs))
    data = [
        it if is_data(node, at) and use_of(node, at) is not Use.AXES else None
        for at, it in enumerate(operands)
    ]
    if may_narrow and _is_wide([*data, *results]):  # A Slice's end is no data.
        return True
    if (corner := CORNERS.get(node.op_type)) and corner(attributes_of(node), operands):
        return True
    masks = (it for at, it in enumerate(operands) if is_contrib_mask(node, at))
    if any(_is_odd_mask(it, len(operands[0])) for it in masks if holds_integers(it)):
        return True
    return not only_moves(operation) and (
        any_float(np.isnan, data)
        or _leaves_the_numbers(operation, data, results)
        or _turns_on_subnormals(operation, operands, results)
        or _is_inexact(operation, operands, results)
    )


def _is_odd_mask(mask: Any, batch: int) -> bool:
    """It holds more than 0 and 1, or it leaves a row nothing to attend to."""
    if mask.ndim < 2:  # It begins with the length of each row.
        return not mask.ravel()[:batch].all()
    return not (np.isin(mask, (0, 1)).all() and mask.any(axis=-1).all())


def _leaves_the_numbers(operation: Operation, data: Values, results: Values) -> bool:
    """The order of a sum decides whether it overflows, and that of a formula whether it is NaN."""
    name = operation.op_type
    if (operation.operator.sums or name == "LRN") and any_float(np.isinf, results):
        return not any_float(np.isinf, data)
    return any_float(np.isnan, results) and has_definition(operation.node)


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
        holds_integers(it) and use_of(node, at) is Use.DATA and (at == 0 or is_data(node, at))
        for at, it in enumerate(operands)
    ]
    if operation.op_type == "Div" or not any(whole) or not isinstance(results[0], np.ndarray):
        return False
    with may_fail():
        wide = [it.astype(float) if whole[at] else it for at, it in enumerate(operands)]
        if operation.operator.sums and holds_integers(results[0]):  # In any order of its terms.
            most = operation([np.abs(it) if whole[at] else it for at, it in enumerate(wide)])[0]
            if (most > np.iinfo(results[0].dtype).max).any():
                return True
        true = operation(wide)[0]
        error = _FLOAT64_ERROR if holds_integers(results[0]) else _FLOAT32_ERROR
        is_like = holds_floats(true) and true.shape == results[0].shape
        return is_like and not np.allclose(results[0], true, error, 0, equal_nan=True)
    return False


def _may_flush(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype in (np.float32, np.float64)


def _is_subnormal(value: Any) -> Any:
    return (value != 0) & (np.abs(value) < np.finfo(value.dtype).tiny)


def _is_wide(value: Any) -> bool:
    return any((it != it.astype(np.int32)).any() for _, it in leaves(value) if holds_integers(it))
