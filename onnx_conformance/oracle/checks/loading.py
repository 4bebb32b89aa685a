"""The candidate passes the checker where the original does, and onnxruntime loads both."""

import re

import onnx

from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.execution.crashes import RunFailed
from onnx_conformance.oracle.verdict import Verdict

_UNKNOWN_OPERATOR = re.compile(r"(\S+)\(-?\d+\) is not a registered|No Op registered for (\S+)")


def check_validity(comparison: Comparison) -> Verdict | None:
    if comparison.settings.allows("runtime-only"):
        return None
    error = comparison.candidate.checker_error()
    if error and not comparison.original.checker_error():
        return Verdict("invalid", f"the result fails the full checker: {error}{advice_on(error)}")
    return None


def check(comparison: Comparison) -> Verdict | None:
    try:
        comparison.original.load()
    except RunFailed as failure:
        detail = f"onnxruntime does not load the original: {failure}{advice_on(str(failure))}"
        return Verdict("undecided", detail)
    try:
        comparison.candidate.load()
    except RunFailed as failure:
        detail = f"onnxruntime does not load the result: {failure}{advice_on(str(failure))}"
        return Verdict("invalid", detail)
    return None


def advice_on(error: str) -> str:
    """Where the error is about an operator that nothing defines, how to define it."""
    unknown = _UNKNOWN_OPERATOR.search(error)
    name = unknown and (unknown[1] or unknown[2])
    if not name or onnx.defs.has(name):  # It is only missing from this opset.
        return ""
    return f"; define {name} with --op-definitions, or pass its library with --custom-op-library"
