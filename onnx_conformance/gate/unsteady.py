"""Tells a new fault from an old one that comes and goes, as a read past an array does."""

from collections.abc import Callable, Iterator
from itertools import accumulate

from onnx_conformance.gate.decision import Decision
from onnx_conformance.results import Result

_WORKERS = 5
_REPEATS_IN_A_WORKER = 6
_MOST_RELAPSES = _WORKERS * _REPEATS_IN_A_WORKER // 3
# An old fault flips a few cases of the whole suite. Many more mean that the optimizer has changed.
_MOST_EXCUSES = 8


def repeats(judge: Callable[[], str], restart: Callable[[], None]) -> Iterator[str]:
    """What such a read finds depends on all that the process has done, so some start afresh."""
    for worker in range(_WORKERS):
        if worker:
            restart()
        yield from (judge() for _ in range(_REPEATS_IN_A_WORKER))


class Unsteadiness:
    def __init__(self) -> None:
        self._excuses_left = _MOST_EXCUSES

    def may_excuse(self, result: Result, known: Result) -> bool:
        # Each repeat of a hang would wait for the time limit.
        is_new = result.is_fault and result.verdict not in ("timeout", known.verdict)
        return is_new and self._excuses_left > 0

    def if_rare(self, result: Result, known: Result, verdicts: Iterator[str]) -> Decision:
        """An expected failure where two in three of the repeats give the known verdict."""
        relapses = accumulate(verdict != known.verdict for verdict in verdicts)
        if all(count <= _MOST_RELAPSES for count in relapses):
            return self._excuse(f"{result.verdict}, and then {known.verdict} as in the baseline")
        return self._refuse(result, known, "and the case differs from it in over a third of calls")

    def if_shared(self, result: Result, known: Result, verdicts: Iterator[str]) -> Decision:
        """An expected failure where the other optimizer's repeats show the same fault."""
        if result.verdict in verdicts:
            return self._excuse(f"{result.verdict}, which the other optimizer also gives at times")
        return self._refuse(result, known, "and no repeat of it shows this fault")

    def _excuse(self, reason: str) -> Decision:
        self._excuses_left -= 1
        return Decision("xfail", f"unsteady fault: {reason}", "unsteady")

    def _refuse(self, result: Result, known: Result, why: str) -> Decision:
        self._excuses_left = 0  # The run fails anyway, so more repeats would only slow it.
        fault = f"new fault: {result.verdict}; the baseline has {known.verdict}"
        return Decision("fail", f"{fault}, {why}, so it is not excused as unsteady: fix it")
