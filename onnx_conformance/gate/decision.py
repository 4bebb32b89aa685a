"""The gate's rules: whether a result passes, given what is required and what was known."""

from dataclasses import dataclass, replace
from typing import Literal

from onnx_conformance.gate.baseline import Baseline
from onnx_conformance.results.result import Result


@dataclass(frozen=True)
class Decision:
    outcome: Literal["pass", "fail", "xfail", "skip"]
    reason: str
    notice: Literal["improved", "unrecorded", "unsteady"] | None = None
    """What the run's summary should mention."""


def decide(result: Result, baseline: Baseline | None, required: bool) -> Decision:
    """`required` says that the rewrite must be applied, whatever the baseline holds."""
    if baseline is None:
        decision = _on_its_own(result)
    elif (known := baseline.get(*result.key)) is None:
        decision = _unrecorded(result)
    else:
        decision = _regression(result, known) or _no_worse(result, known)
    if required and result.structure == "missed" and decision.outcome != "fail":
        return Decision("fail", "the rewrite is required, and was missed")
    return decision


def _on_its_own(result: Result) -> Decision:
    if result.is_fault:
        return Decision("fail", f"fault: {result.verdict}")
    if result.verdict == "undecided":
        return Decision("skip", f"undecided: {result.detail}" if result.detail else "undecided")
    return Decision("pass", "sound, but missed" if result.structure == "missed" else "sound")


def _unrecorded(result: Result) -> Decision:
    """A case that came with a newer suite must not turn anyone's CI red."""
    if result.is_fault:
        reason = f"fault in a case that the baseline lacks: {result.verdict}"
        return Decision("xfail", reason, "unrecorded")
    return replace(_on_its_own(result), notice="unrecorded")


def _regression(result: Result, known: Result) -> Decision | None:
    if result.is_fault and result.verdict != known.verdict:
        return Decision("fail", f"new fault: {result.verdict}; the baseline has {known.verdict}")
    if result.verdict == "undecided" and known.verdict == "equal":
        return Decision("fail", "now undecided; the baseline has equal")
    # Giving up a rewrite that was unsound is the usual way to fix it.
    fixed = known.is_fault and result.verdict == "equal"
    if known.structure == "applied" and result.structure == "missed" and not fixed:
        return Decision("fail", "lost rewrite: missed; the baseline has applied")
    return None


def _no_worse(result: Result, known: Result) -> Decision:
    if result.is_fault:
        return Decision("xfail", f"known fault: {result.verdict}")
    if result.verdict == "equal" and known.verdict != "equal":
        return Decision("pass", f"fixed: the baseline has {known.verdict}", "improved")
    if result.verdict == "equal" and result.structure == "applied" != known.structure:
        return Decision("pass", "gained rewrite: the baseline lacks it", "improved")
    return _on_its_own(result)
