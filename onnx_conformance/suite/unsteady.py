"""Tells a new fault from an old one that comes and goes, as a read past an array does."""

from collections.abc import Callable

from onnx_conformance.gate import Baseline, Decision, Result

_REPEATS = 30


class Unsteadiness:
    """Only a transform with a known fault gets this doubt, so a sound one is never excused."""

    def __init__(self, baseline: Baseline | None) -> None:
        self._baseline = baseline or Baseline()
        self._doubted = {entry.transform for entry in self._baseline if entry.is_fault}

    def excuse(self, result: Result, repeat: Callable[[], str]) -> Decision | None:
        """An expected failure, where a repeat of the case gives the baseline's verdict."""
        known = self._baseline.get(*result.key)
        if (
            known is None
            or known.verdict == result.verdict
            or result.transform not in self._doubted
        ):
            return None
        # Each repeat of a hang would wait for the time limit.
        if not result.is_fault or result.verdict == "timeout":
            return None
        if any(repeat() == known.verdict for _ in range(_REPEATS)):
            reason = (
                f"unsteady fault: {result.verdict}, and then {known.verdict} as in the baseline"
            )
            return Decision("xfail", reason)
        self._doubted.clear()  # The run fails anyway, so more repeats would only slow it.
        return None
