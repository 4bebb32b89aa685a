"""The candidate passes the full checker, where the original does."""

from onnx_conformance.oracle.checks.loading import advice_on
from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.verdict import Verdict

ORDER = 10


def check(comparison: Comparison) -> Verdict | None:
    if comparison.settings.allows("runtime-only"):
        return None
    error = comparison.candidate.checker_error()
    if error and not comparison.original.checker_error():
        return Verdict("invalid", f"the result fails the full checker: {error}{advice_on(error)}")
    return None
