"""Finds the pass at fault: the earliest that shows a fault, with any that it cannot do without."""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

from onnx import ModelProto

from onnx_conformance.bisection import PassResult, passes_at_fault
from onnx_conformance.results.judgement import Judgement
from onnx_conformance.results.wording import ALWAYS_ON
from onnx_conformance.triage.reductions import retyped
from onnx_conformance.triage.symptoms import symptom

_SUSPECTS = 2


class PassAtFault(NamedTuple):
    name: str | None
    fault: Judgement
    """Under that pass alone, where it is known."""


class PassSearch:
    """It first tries the passes that were at fault lately, which changes the cost and no answer."""

    def __init__(self) -> None:
        self._lately: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=_SUSPECTS))

    def blame(self, fault: Judgement) -> PassAtFault:
        if fault.failure is not None and fault.failure.guilty_pass is not None:
            return PassAtFault(fault.failure.guilty_pass, fault)
        listed = fault.optimizer.passes() if fault.passes is None else fault.passes
        if not (passes := tuple(dict.fromkeys(listed))):
            return PassAtFault(None, fault)
        lately = self._lately[symptom(fault)]
        search = _blame_for_hang if fault.verdict == "timeout" else _blame
        found = search(fault, passes, [it for it in lately if it in passes])
        if found.name in passes:
            if found.name in lately:
                lately.remove(found.name)
            lately.appendleft(found.name)
        return found


def _blame(fault: Judgement, passes: tuple[str, ...], suspects: Sequence[str]) -> PassAtFault:
    tried: dict[tuple[int, tuple[str, ...]], Judgement] = {}

    def judged(model: ModelProto, chosen: Sequence[str]) -> Judgement:
        if (key := (id(model), tuple(chosen))) not in tried:
            # Wrong shapes that one pass declares are not the fault of the next.
            tried[key] = fault.again(model if model is fault.before else retyped(model), chosen)
        return tried[key]

    def run(model: ModelProto, chosen: Sequence[str]) -> PassResult:
        judgement = judged(model, chosen)
        return PassResult(
            symptom(judgement) if judgement.verdict.is_fault else None, judgement.after
        )

    def shows(chosen: Sequence[str]) -> bool:
        return run(fault.before, chosen).symptom == symptom(fault)

    for name in suspects:
        if shows([name]) and not shows(passes[: passes.index(name)]):
            return PassAtFault(name, judged(fault.before, [name]))
    if (blame := passes_at_fault(fault.before, passes, symptom(fault), run)) is None:
        return PassAtFault(None, fault)
    return PassAtFault(" + ".join(blame.passes) or ALWAYS_ON, judged(blame.model, blame.passes))


def _blame_for_hang(
    fault: Judgement, passes: tuple[str, ...], suspects: Sequence[str]
) -> PassAtFault:
    """Each call that hangs takes the whole time limit, and bisection would make several."""
    for name in suspects:
        if fault.again(fault.before, [it for it in passes if it != name]).verdict != "timeout":
            return PassAtFault(name, fault)
    for name in (ALWAYS_ON, *passes):
        alone = fault.again(fault.before, [] if name == ALWAYS_ON else [name])
        if alone.verdict == "timeout":
            return PassAtFault(name, alone)
    return PassAtFault(None, fault)
