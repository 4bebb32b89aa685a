"""Arithmetic in float64, as far as it can be had.

onnxruntime's own float64 kernels come first. Where it has none, `onnx.reference` is asked, and
believed only if it agrees with onnxruntime in float32: it gets some operators wrong. Failing both,
the node stays in float32.
"""

from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import (
    distance,
    holds_floats,
    leaves,
    magnitude,
    rounding_unit,
)
from onnx_conformance.oracle.execution.crashes import may_fail
from onnx_conformance.oracle.execution.kernels import Operation, Values
from onnx_conformance.oracle.operators import is_random
from onnx_conformance.oracle.tolerance.rounding import only_moves, rounds, rounds_on_purpose

_VECTORIZED_IN_REFERENCE = frozenset({"Conv", "GlobalAveragePool", "Einsum", "Mean", "Sum"})
_MOST_LOOPED_RESULTS = 4096  # onnx.reference computes these one by one, in Python.
_MOST_DISAGREEMENT = 0.05  # No sum errs by more; a wrong formula does.


class Float64:
    def __init__(self, use_reference: bool) -> None:
        self._use_reference = use_reference

    def __call__(self, operation: Operation, operands: Values) -> Values:
        if operation.op_type == "CastLike":  # Its second operand is only there for its type.
            return operation([_cast(operands[0], np.float64), operands[1]])
        if operation.op_type == "BitCast" or is_random(operation.node):
            return operation(operands if operation.op_type != "BitCast" else _narrow(operands))
        types = {leaf.dtype for _, leaf in leaves(operands) if holds_floats(leaf)}
        if only_moves(operation) and len(types) <= 1:  # A table need not be widened to be read.
            return operation(operands)
        if rounds_on_purpose(operation, operands):
            narrowest = min((value.dtype for value in operands), key=lambda it: it.itemsize)
            return operation([value.astype(narrowest) for value in operands])
        wide = [_cast(value, np.float64) for value in operands]
        with may_fail():
            return operation(wide)
        results = None
        with may_fail():
            results = operation(_narrow(operands))
        if results is None:  # It has operands of fixed types.
            return operation(operands)
        if self._use_reference and rounds(operation) and _is_affordable(operation, results):
            precise = _reference(operation, wide)
            if precise and all(_agree(*pair, wide) for pair in zip(results, precise, strict=False)):
                return precise
        return results

    def in_sums_only(self, operation: Operation, operands: Values) -> Values:
        """The model's own arithmetic, but with each sum rounded only once."""
        if not operation.operator.sums or not holds_floats(operands[0]):
            return operation(operands)
        return [value.astype(operands[0].dtype) for value in self(operation, operands)]


def _cast(value: Any, dtype: type[np.floating[Any]]) -> Any:
    if isinstance(value, list):
        return [_cast(item, dtype) for item in value]
    is_arithmetic = holds_floats(value) and value.dtype.itemsize >= 2
    return value.astype(dtype, copy=False) if is_arithmetic else value


def _narrow(operands: Values) -> Values:
    return [_cast(value, np.float32) for value in operands]


def _is_affordable(operation: Operation, results: Values) -> bool:
    if not all(map(holds_floats, results)):
        return False
    return operation.op_type in _VECTORIZED_IN_REFERENCE or results[0].size <= _MOST_LOOPED_RESULTS


def _reference(operation: Operation, operands: Values) -> Values:
    from onnx.reference import ReferenceEvaluator  # Slow to import, and seldom needed.

    model, feed = operation.as_model(operands), dict(operation.feed(operands))
    try:
        return [np.asarray(value) for value in ReferenceEvaluator(model).run(None, feed)]
    except Exception:  # Its operators raise anything.
        return []


def _agree(narrow: Any, precise: Any, operands: Values) -> bool:
    """Whether the two differ by no more than a float32 sum over the largest operand may."""
    terms = max(value.size for value in operands if value is not None)
    allowed = min((64 + terms) * rounding_unit(narrow.dtype), _MOST_DISAGREEMENT)
    scale = magnitude(narrow).max(initial=0)
    return narrow.shape == precise.shape and bool(
        (distance(narrow, precise) <= allowed * scale).all()
    )
