"""onnxruntime loads both models."""

from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.execution.crashes import RunFailed
from onnx_conformance.oracle.verdict import Verdict

ORDER = 100


def check(comparison: Comparison) -> Verdict | None:
    try:
        comparison.original.load()
    except RunFailed as failure:
        detail = f"onnxruntime does not load the original: {failure}"
        if "is not a registered function/op" in detail:
            detail += "; pass its library with --custom-op-library"
        return Verdict("undecided", detail)
    try:
        comparison.candidate.load()
    except RunFailed as failure:
        return Verdict("invalid", f"onnxruntime does not load the result: {failure}")
    return None
