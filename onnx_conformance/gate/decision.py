"""The gate's rules: whether a result passes, given what is required and what was known."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from onnx_conformance import registry
from onnx_conformance.cases.context import SEPARATOR
from onnx_conformance.gate.baseline import Baseline
from onnx_conformance.registry.seeds import seed_families
from onnx_conformance.results.fault import Fault
from onnx_conformance.results.judgement import HUNT, USER_MODELS
from onnx_conformance.results.result import Result
from onnx_conformance.results.wording import VERDICT_WORDS


@dataclass(frozen=True)
class Ruling:
    outcome: Literal["pass", "fail", "xfail", "skip"]
    reason: str
    is_better: bool = False


def decide(result: Result, baseline: Baseline | None, required: bool) -> Ruling:
    """`required` says that the rewrite must be applied, whatever the baseline holds."""
    if baseline is None:
        decision = _on_its_own(result)
    elif (known := baseline.get(*result.key)) is None:
        decision = _unrecorded(result, baseline)
    elif reason := _regression(result, known):
        decision = Ruling("fail", reason)
    else:
        decision = _no_worse(result, known)
    if required and result.structure == "missed" and decision.outcome != "fail":
        return Ruling("fail", "the rewrite is required, and was missed")
    return decision


def new_faults(result: Result, known: Result) -> list[Fault]:
    """Those that the entry does not cover, and the graphs that were sound and are undecided."""
    faults = result.faults or ([] if result.verdict == "equal" else [Fault(verdict=result.verdict)])
    if known.verdict == "equal":
        return list(faults)
    if not (known.faults and result.faults):  # The verdict is all that there is to go by.
        is_new = result.is_fault and result.verdict != known.verdict
        return [it for it in faults if is_new and it.verdict == result.verdict]
    unsound = {"", *(it.graph for it in known.faults)}
    return [
        it
        for it in faults
        if not any(old.covers(it) for old in known.faults)
        and (it.verdict != "undecided" or it.graph not in unsound)
    ]


@cache
def suite_transforms() -> frozenset[str]:
    return frozenset([*registry.transform_names(), *seed_families()])


def _on_its_own(result: Result) -> Ruling:
    if result.is_fault:
        return Ruling("fail", f"fault: {VERDICT_WORDS[result.verdict]}")
    if result.verdict == "undecided":
        return Ruling("skip", f"undecided: {result.detail}" if result.detail else "undecided")
    return Ruling("pass", "sound, but missed" if result.structure == "missed" else "sound")


def _unrecorded(result: Result, baseline: Baseline) -> Ruling:
    """A case that came with a newer suite must not turn anyone's CI red. Any other may."""
    if not result.is_fault:
        return _on_its_own(result)
    fault = VERDICT_WORDS[result.verdict]
    if _is_the_users(result, baseline):
        return Ruling("fail", f"new fault: {fault}, in a case that you have added")
    if baseline.header.incomplete:
        return Ruling("fail", f"new fault: {fault}, in a case that the partial baseline lacks")
    return Ruling("xfail", f"fault in a case that the baseline lacks: {fault}")


def _is_the_users(result: Result, baseline: Baseline) -> bool:
    """An upgrade may also bring other draws, and new contexts for a recorded case."""
    if result.transform == USER_MODELS:
        return True
    if result.transform in (HUNT, *suite_transforms()):
        return False
    is_draw = result.case.startswith(registry.DRAW_PREFIX)
    return not is_draw and not baseline.get(result.transform, result.case.partition(SEPARATOR)[0])


def _regression(result: Result, known: Result) -> str | None:
    if faults := new_faults(result, known):
        return _in_words(min(faults, key=lambda it: it.verdict == "undecided"), known)
    # Giving up a rewrite that was unsound is the usual way to fix it.
    fixed = known.is_fault and result.verdict == "equal"
    if known.structure == "applied" and result.structure == "missed" and not fixed:
        return "lost rewrite: it is no longer applied"
    return None


def _in_words(fault: Fault, known: Result) -> str:
    old = next((it for it in known.faults if it.graph == fault.graph), None)
    was = old.verdict if old else "equal" if known.faults else known.verdict
    now = VERDICT_WORDS[fault.verdict] + (f" in the graph of {fault.graph}" if fault.graph else "")
    if fault.verdict == "undecided":
        return f"no longer checked: {now}, in place of {VERDICT_WORDS[was]}"
    if old is None or was != fault.verdict:
        return f"new fault: {now}, in place of {VERDICT_WORDS[was]}"
    if symptoms := [it for it in fault.symptoms if it not in old.symptoms]:
        return f"new fault: {now}, but not the known one: {symptoms[0]}"
    if fault.behind != old.behind and fault.behind:
        return f"new fault: {VERDICT_WORDS[fault.behind]} behind {now}"
    return f"new fault: {now} as before, but the result computes something else"


def _no_worse(result: Result, known: Result) -> Ruling:
    is_flaky = known.is_flaky
    if result.is_fault:
        fewer = {it.graph for it in result.faults} < {it.graph for it in known.faults}
        if fewer and result.faults and not is_flaky:
            return Ruling("xfail", "fixed in some of its graphs", is_better=True)
        return Ruling("xfail", f"known {'flaky ' * is_flaky}fault: {VERDICT_WORDS[result.verdict]}")
    if result.verdict == "equal" and not is_flaky:
        if known.verdict != "equal":
            return Ruling("pass", f"fixed: it gave {VERDICT_WORDS[known.verdict]}", is_better=True)
        if result.structure == "applied" != known.structure:
            return Ruling("pass", "gained rewrite: it is applied now", is_better=True)
    return _on_its_own(result)
