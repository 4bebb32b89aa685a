"""The candidate passes the full checker, where the original does."""

from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.verdict import Verdict

ORDER = 10


def check(comparison: Comparison) -> Verdict | None:
    error = comparison.candidate.checker_error()
    if error and not comparison.original.checker_error():
        return Verdict("invalid", f"the result fails the full checker: {error}")
    return None
