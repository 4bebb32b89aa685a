"""Finds the passes that a fault needs: the earliest that shows it, and those that prepare it."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from onnx_conformance.results.judgement import Judgement
from onnx_conformance.triage.reductions import retyped
from onnx_conformance.triage.symptoms import symptom

ALWAYS_ON = "(always on)"
"""Stands for the pass where the fault shows with every listed pass switched off."""
_MOST_GUILTY_PASSES = 4
_SUSPECTS = 2


class Guilt(NamedTuple):
    name: str | None
    fault: Judgement
    """Under the guilty passes alone, where they are known."""


class PassSearch:
    """It tries the passes that were guilty lately first, which changes the cost and no answer."""

    def __init__(self) -> None:
        self._lately: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_SUSPECTS))

    def blame(self, fault: Judgement) -> Guilt:
        if fault.failure is not None and fault.failure.guilty_pass is not None:
            return Guilt(fault.failure.guilty_pass, fault)
        listed = fault.optimizer.passes() if fault.passes is None else fault.passes
        if not (passes := tuple(dict.fromkeys(listed))):
            return Guilt(None, fault)
        lately = self._lately[symptom(fault)]
        search = _blame_for_hang if fault.verdict == "timeout" else _blame
        guilt = search(fault, passes, [it for it in lately if it in (*passes, ALWAYS_ON)])
        if guilt.name is not None:
            if guilt.name in lately:
                lately.remove(guilt.name)
            lately.appendleft(guilt.name)
        return guilt


def _blame(fault: Judgement, passes: tuple[str, ...], suspects: Sequence[str]) -> Guilt:
    @cache
    def under(*chosen: str) -> Judgement:
        return fault.again(fault.before, chosen)

    def shows(*chosen: str) -> bool:
        return symptom(under(*chosen)) == symptom(fault)

    for name in suspects:
        if name == ALWAYS_ON:
            if shows():
                return Guilt(name, under())
        elif shows(name) and not shows(*passes[: passes.index(name)]):
            return Guilt(name, under(name))

    guilty: list[str] = []
    while not shows(*guilty):
        # A fault that comes and goes, as a read past an array does, has no few passes.
        if len(guilty) == _MOST_GUILTY_PASSES or not shows(*passes, *guilty):
            return Guilt(None, fault)
        ends = range(1, len(passes))
        last = bisect_left(ends, True, key=lambda end: shows(*passes[:end], *guilty))
        guilty.insert(0, passes[last])
        passes = passes[:last]
    if len(guilty) > 1:
        earlier = under(*guilty[:-1])
        # A pass that trips over what an earlier one broke is not to blame,
        if earlier.verdict.is_fault and symptom(earlier) != symptom(under()):
            return _blame(earlier, tuple(guilty[:-1]), ())
        # and nor is one that only lays a pattern bare, unless it declares wrong shapes for it.
        if earlier.verdict and earlier.after is not None:
            last_alone = fault.again(retyped(earlier.after), guilty[-1:])
            if symptom(last_alone) == symptom(fault):
                return Guilt(guilty[-1], last_alone)
    return Guilt(" + ".join(guilty) or ALWAYS_ON, under(*guilty))


def _blame_for_hang(fault: Judgement, passes: tuple[str, ...], suspects: Sequence[str]) -> Guilt:
    """Each call that hangs takes the whole time limit, so this makes as few as it can."""
    for name in suspects:
        others = [it for it in passes if it != name]
        if name != ALWAYS_ON and fault.again(fault.before, others).verdict != "timeout":
            return Guilt(name, fault)
    for name in (ALWAYS_ON, *passes):
        alone = fault.again(fault.before, [] if name == ALWAYS_ON else [name])
        if alone.verdict == "timeout":
            return Guilt(name, alone)
    return Guilt(None, fault)
