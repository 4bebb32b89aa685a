"""Finds the results that the specification leaves open, although onnxruntime gives some."""

from math import prod

import numpy as np

from onnx_conformance.oracle.execution.arrays import (
    Array,
    all_finite,
    holds_floats,
    is_float,
    leaves,
    limits_of,
)
from onnx_conformance.oracle.execution.crashes import may_fail
from onnx_conformance.oracle.execution.interpreter import Trace, TracedTensor
from onnx_conformance.oracle.execution.kernels import Operation, Values
from onnx_conformance.oracle.operators import Behaviour, Undefined, is_data
from onnx_conformance.oracle.tolerance.rounding import rounds
from onnx_conformance.protos.walk import attributes_of

_NONE, _ALL = np.array(False), np.array(True)


def undefined_outputs(trace: Trace) -> tuple[set[int], set[int]]:
    """The outputs that depend on undefined elements, and those of which nothing is defined."""
    touched: set[TracedTensor] = set()
    wholly: set[TracedTensor] = set()
    is_extreme = any(_is_extreme(it) for tensor in trace.inputs for _, it in leaves(tensor.value))
    heeds_nan = any(it.operation.op_type in ("IsInf", "IsNaN") for it in trace.steps)
    for step in trace.steps:
        operands, results = ([it.value for it in side] for side in (step.inputs, step.outputs))
        undefined = _undefined(step.operation, operands, results)
        if is_extreme and _leaves_the_numbers(step.operation, operands, results, heeds_nan):
            undefined = _ALL
        if undefined.any() or not touched.isdisjoint(step.inputs):
            touched.update(step.outputs)
        if undefined is _ALL or not wholly.isdisjoint(step.inputs):
            wholly.update(step.outputs)
    places = list(enumerate(trace.outputs))
    return {at for at, it in places if it in touched}, {at for at, it in places if it in wholly}


def _is_extreme(value: Array) -> bool:
    """Beyond what any style of ordinary input holds."""
    if not holds_floats(value) or not value.size:
        return False
    least, most = (1e-5, 1e5) if value.itemsize > 2 else (1e-3, 3e2)
    return not least < np.abs(value.astype(float)).max() < most


def _leaves_the_numbers(
    operation: Operation, operands: Values, results: Values, heeds_nan: bool
) -> bool:
    """An extreme input is outside a model's domain where it overflows, or divides 0 by 0."""
    if operation.operator.undefined is Undefined.NAN and any(
        np.isnan(it).any() for it in operands if holds_floats(it)
    ):
        return True
    return not heeds_nan and not all_finite(results) and all_finite(operands)


class Arbitrary:
    """Arithmetic that puts another value into each undefined element: 0, or an end of the type."""

    def __init__(self, sign: int) -> None:
        self._sign = sign
        self.masks: list[Array] = []

    def __call__(self, operation: Operation, operands: Values) -> Values:
        results = operation(operands)
        undefined = _undefined(operation, operands, results)
        if not undefined.any() or undefined is _ALL:
            return results
        self.masks.append(undefined)
        dtype = results[0].dtype
        if dtype.kind in "bO":
            other = np.array(self._sign > 0 if dtype.kind == "b" else str(self._sign), dtype)
        else:
            limits = limits_of(dtype)
            other = np.array((0, limits.max, limits.min)[self._sign], dtype)
        return [np.where(undefined, other, results[0]), *results[1:]]


def _undefined(operation: Operation, operands: Values, results: Values) -> Array:
    """Which elements of the first result are."""
    if operation.function is not None or not isinstance(results[0], np.ndarray):
        return _NONE
    match operation.operator.undefined:
        case Undefined.OUT_OF_RANGE:
            return _out_of_range(operands[0], results[0])
        case Undefined.REPEATED_INDEX:
            return _written_twice(operation, operands)
        case Undefined.OVERSIZED_WINDOW if _window_is_oversized(operation, operands[0]):
            return _ALL
        case Undefined.UNEQUAL_SHAPES if _do_not_fit(operation, operands):
            return _ALL
    return _overflowed(operation, operands, results[0])


def _out_of_range(value: Array, result: Array) -> Array:
    """Between integers a Cast wraps, and that is defined."""
    if not holds_floats(value) or is_float(result.dtype) or result.dtype.kind in "bO":
        return _NONE
    limits, whole = limits_of(result.dtype), np.trunc(value.astype(float))
    return np.asarray(~((whole >= float(limits.min)) & (whole < float(limits.max + 1))))


def _overflowed(operation: Operation, operands: Values, result: Array) -> Array:
    """Integer arithmetic, done again in floats to see whether it stayed inside its type."""
    computes = Behaviour.POLYNOMIAL <= operation.operator.behaviour <= Behaviour.BENDS
    if result.dtype.kind not in "iu" or not computes:
        return _NONE
    if not rounds(operation) and operation.op_type not in ("Abs", "Neg"):
        return _NONE
    wide = [
        it.astype(float) if it is not None and is_data(operation.node, at) else it
        for at, it in enumerate(operands)
    ]
    with may_fail():
        if holds_floats(true := operation(wide)[0]) and true.shape == result.shape:
            return _out_of_range(true, result)
    return _NONE


def _written_twice(operation: Operation, operands: Values) -> Array:
    """Without a reduction, any of the updates to one place may be the last."""
    if attributes_of(operation.node).get("reduction", b"none") != b"none":
        return _NONE
    data, indices, updates = operands
    places = np.arange(data.size).reshape(data.shape)
    if operation.op_type == "ScatterND":
        written = places[tuple(np.moveaxis(indices, -1, 0))]
    else:
        index = list(np.indices(updates.shape))
        index[attributes_of(operation.node).get("axis", 0)] = indices
        written = places[tuple(index)]
    return np.asarray(np.bincount(np.ravel(written), minlength=prod(data.shape)) > 1).reshape(
        data.shape
    )


def _do_not_fit(operation: Operation, operands: Values) -> bool:
    """onnxruntime takes an empty operand of any shape, and leaves its place unwritten."""
    axis = attributes_of(operation.node).get("axis", 1)
    beside = {tuple(np.delete(it.shape, axis)) for it in operands if -it.ndim <= axis < it.ndim}
    unwritten = (it for it in operands if -it.ndim <= axis < it.ndim and it.shape[axis])
    return len(beside) > 1 and any(not it.size for it in unwritten)


def _window_is_oversized(operation: Operation, image: Array) -> bool:
    """A pool whose window is larger than its padded input has no output, but it runs."""
    given, sizes = attributes_of(operation.node), image.shape[2:]
    # These two modes provide for windows that overhang.
    if given.get("auto_pad", b"").startswith(b"SAME") or given.get("ceil_mode"):
        return False
    pads, gaps = given.get("pads", [0] * 2 * len(sizes)), given.get("dilations", [1] * len(sizes))
    return any(
        (taps - 1) * gaps[axis] + 1 > sizes[axis] + pads[axis] + pads[axis + len(sizes)]
        for axis, taps in enumerate(given["kernel_shape"])
    )
