"""Tells a new fault from an old one that comes and goes, as a read past an array does."""

from collections.abc import Callable, Iterator

from onnx_conformance.gate import Baseline, Decision
from onnx_conformance.results import Result

_WORKERS = 3
_REPEATS_IN_A_WORKER = 12
# An old fault flips a few cases of the whole suite. Many more mean that the optimizer has changed.
_MOST_EXCUSES = 8


class Unsteadiness:
    """Only an optimizer with known faults gets this doubt, so a sound one is never excused."""

    def __init__(self, baseline: Baseline | None) -> None:
        self._baseline = baseline or Baseline()
        self._excuses_left = _MOST_EXCUSES if any(it.is_fault for it in self._baseline) else 0

    def excuse(
        self, result: Result, repeat: Callable[[], str], restart: Callable[[], None]
    ) -> Decision | None:
        """An expected failure, where a repeat of the case gives the baseline's verdict."""
        known = self._baseline.get(*result.key)
        if known is None or not self._excuses_left:
            return None
        # Each repeat of a hang would wait for the time limit.
        if not result.is_fault or result.verdict in ("timeout", known.verdict):
            return None
        if known.verdict in _repeats(repeat, restart):
            self._excuses_left -= 1
            reason = f"unsteady fault: {result.verdict}, and then {known.verdict}"
            return Decision("xfail", f"{reason} as in the baseline", "unsteady")
        self._excuses_left = 0  # The run fails anyway, so more repeats would only slow it.
        return None


def _repeats(repeat: Callable[[], str], restart: Callable[[], None]) -> Iterator[str]:
    """What such a read finds depends on all that the process has done, so some start afresh."""
    for worker in range(_WORKERS):
        if worker:
            restart()
        yield from (repeat() for _ in range(_REPEATS_IN_A_WORKER))
