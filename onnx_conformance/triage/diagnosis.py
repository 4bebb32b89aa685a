"""Takes a fault to its pass, its cause and, for the first few of a cause, its smallest model."""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace

from onnx import ModelProto

from onnx_conformance.cases import Case
from onnx_conformance.files.golden_text.document import as_text
from onnx_conformance.optimizers.on_runtime import OnRuntime
from onnx_conformance.results import Result
from onnx_conformance.results.judgement import Judgement, judge
from onnx_conformance.triage.causes import (
    cause_of,
    kernel_form,
    needs_its_model,
    operators_left,
    rare_construct,
)
from onnx_conformance.triage.changes import changes, passes_checker
from onnx_conformance.triage.cutting import Cutter
from onnx_conformance.triage.passes import PassSearch
from onnx_conformance.triage.same_fault import hides_a_fault, same_fault_as
from onnx_conformance.triage.shrinking import shrinking
from onnx_conformance.triage.symptoms import symptom

_SHRUNK_FOR_A_CAUSE = 2


@dataclass(frozen=True)
class Diagnosis:
    fault: Judgement
    cause: str
    guilty_pass: str | None
    minimal: Judgement | None
    """The same verdict, or the one behind it, under the same passes on the smallest model found."""

    @property
    def shown(self) -> Judgement:
        return self.minimal or self.fault

    def result(self) -> Result:
        """The case's row, with the evidence of the smallest model where there is one."""
        row = replace(
            self.shown.result_with_evidence(),
            structure=self.fault.structure,
            cause=self.cause,
            guilty_pass=self.guilty_pass,
            origin=self.shown.origin or self.fault.origin,
        )
        if row.verdict != self.fault.verdict:  # The smallest model shows only what lay behind.
            found = self.fault.result_with_evidence()
            row = replace(row, verdict=found.verdict, detail=found.detail, behind_detail=row.detail)
            row = replace(row, allowed_by=found.allowed_by, behind=found.behind)
        if self.minimal is None:
            return row
        became = self.minimal.shown_after and as_text(self.minimal.shown_after)
        return replace(row, minimal=as_text(self.minimal.before), became=became)


class Triage:
    """For one optimizer. What it remembers of earlier faults saves work on later ones."""

    def __init__(self, shrunk_for_a_cause: int = _SHRUNK_FOR_A_CAUSE) -> None:
        self._passes = PassSearch()
        self._smallest_forms: set[Hashable] = set()
        self._quota = shrunk_for_a_cause
        self._faults: Counter[tuple[str, str]] = Counter()

    def diagnose(
        self,
        fault: Judgement,
        is_older: Callable[[Judgement], bool] | None = None,
        older_cause: str | None = None,
    ) -> Diagnosis:
        """A model may hold an older fault beside the new one, which the last two tell apart.

        The older one is then cut out, and what is left is diagnosed.
        """
        if (alone := _of_one_side(fault)) is not fault:
            found = self.diagnose(alone)
            return replace(found, fault=fault, minimal=found.shown)
        if (traced := _traced(fault)) is not fault:
            found = self.diagnose(traced, is_older, older_cause)
            # Under the run's own rules, so that a reproducer allows no more than they do.
            minimal = found.minimal and fault.again(found.minimal.before, fault.passes)
            return replace(found, fault=fault, minimal=minimal)
        found = self._diagnose(fault, older_cause)
        if found.minimal is None:
            return found
        has_slipped = is_older is not None and is_older(found.minimal)
        if found.cause != older_cause and not has_slipped:
            return found
        if (rest := _without(found.minimal, fault)) is None:
            return replace(found, minimal=fault) if has_slipped else found
        other = self.diagnose(rest, is_older, older_cause)
        return replace(other, fault=fault, minimal=other.shown)

    def _diagnose(self, fault: Judgement, always_shrunk: str | None) -> Diagnosis:
        name, alone = self._passes.blame(fault)
        root, steps = alone, _steps(alone)
        # A model that looks like a known smallest one would get no smaller.
        while needs_its_model(root, name) and _form(root, name) not in self._smallest_forms:
            if (step := next(steps, None)) is None:
                self._smallest_forms.add(_form(root, name))
            root = step or root
        cause = cause_of(root, name)
        if fault.verdict == "interface" and (behind := fault.behind) and behind.allowed_by:
            # Such as dropping what nothing reads, to which any pass may lead.
            cause = f"{cause_of(root, None)}, which {behind.allowed_by} allows"
        elif hides_a_fault(fault):
            cause += ", with another fault behind it"
        # A finding goes by its most urgent verdict, and needs a model that shows that one.
        self._faults[key := (cause, fault.verdict.verdict)] += 1
        if self._faults[key] > self._quota and cause != always_shrunk:
            return Diagnosis(fault, cause, name, None)
        smallest = deque([root, *steps], maxlen=1).pop()
        return Diagnosis(fault, cause, name, _as_found(fault, smallest))


def _of_one_side(fault: Judgement) -> Judgement:
    """Of an optimizer and the runtime after it, the one at fault is judged alone."""
    both = fault.optimizer
    if not isinstance(both, OnRuntime) or both.first is None:
        return fault
    if fault.is_of_a_runtime and fault.after is not None:
        side, case = OnRuntime(both.runtime()), Case(fault.case.name, fault.after)
        alone = judge(side, fault.transform, case, fault.rules)
    else:
        alone = judge(both.first, fault.transform, fault.case, fault.rules, cache=fault.cache)
    return alone if alone.verdict == fault.verdict else fault


def _traced(fault: Judgement) -> Judgement:
    """The fault behind a changed interface, where a policy lets the optimizer be judged on it."""
    behind = fault.behind
    if behind and behind.allowed_by and behind.judgement and behind.judgement.verdict.is_fault:
        return behind.judgement
    return fault


def _steps(fault: Judgement) -> Iterator[Judgement]:
    """A generator, so that nothing is located for a fault that is not shrunk."""
    yield from shrinking(fault, same_fault_as(fault))


def _as_found(fault: Judgement, smallest: Judgement) -> Judgement:
    """A small model that has the fault's own verdict under all of the fault's passes."""
    if smallest.before == fault.before:
        return fault
    passes, whole = smallest.passes, smallest
    if passes != fault.passes:
        whole = fault.again(smallest.before, fault.passes, smallest.inputs)
    if whole.verdict == fault.verdict:
        return whole

    is_same = same_fault_as(fault)
    needs_no_other = passes != fault.passes and fault.again(fault.before, passes).verdict.is_fault

    def keeps_fault(other: Judgement) -> bool:
        if other.verdict != fault.verdict or not is_same(other):
            return False
        return not needs_no_other or other.again(other.before, passes).verdict.is_fault

    return deque([fault, *shrinking(fault, keeps_fault)], maxlen=1).pop()


def _without(part: Judgement, fault: Judgement) -> Judgement | None:
    """The fault that stays once the nodes that were rewritten in the part are cut out."""
    changed = changes(part.before, part.after or ModelProto())
    names = Cutter(part.before).written_by(at for it in changed for at in it.rewritten)
    cutter = Cutter(fault.before)
    others = set(cutter.operators) - set(map(cutter.index.producers.get, names))
    if len(others) == len(cutter.operators):
        return None
    model = cutter.part(others, exposing=True)
    if not model.graph.output or not passes_checker(model):
        return None
    rest = fault.again(model, fault.passes)
    return rest if rest.verdict == fault.verdict else None


def _form(fault: Judgement, pass_name: str | None) -> Hashable:
    operators = frozenset(operators_left(fault.before, pass_name).items())
    return (
        pass_name,
        symptom(fault),
        operators,
        rare_construct(fault.before),
        fault.kernel and kernel_form(fault),
    )
