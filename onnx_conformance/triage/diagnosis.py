"""Takes a fault to its pass, its cause and, for the first few of a cause, its smallest model."""

from collections import Counter, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

from onnx import ModelProto

from onnx_conformance.files.golden_text.document import render, without_header
from onnx_conformance.results import Result
from onnx_conformance.results.judgement import Judgement
from onnx_conformance.triage.causes import cause_of, needs_its_model, operators_left
from onnx_conformance.triage.passes import PassAtFault, PassSearch
from onnx_conformance.triage.shrinking import shrinking
from onnx_conformance.triage.symptoms import kind_of, symptom

_SHRUNK_FOR_A_CAUSE = 2


@dataclass(frozen=True)
class Diagnosis:
    fault: Judgement
    cause: str
    guilty_pass: str | None
    minimal: Judgement | None
    """The same verdict, under the same passes, on the smallest model found."""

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
        )
        if self.minimal is None:
            return row
        became = None if self.minimal.after is None else _text(self.minimal.after)
        return replace(row, minimal=_text(self.minimal.before), became=became)


class Triage:
    """For one optimizer. What it remembers of earlier faults saves work on later ones."""

    def __init__(self, shrunk_for_a_cause: int = _SHRUNK_FOR_A_CAUSE) -> None:
        self._passes = PassSearch()
        self._smallest_forms: set[Hashable] = set()
        self._quota = shrunk_for_a_cause
        self._faults: Counter[tuple[str, str]] = Counter()

    def diagnose(self, fault: Judgement) -> Diagnosis:
        guilt = self._passes.blame(fault)
        steps = shrinking(guilt.fault, _shows_the_symptom_of(guilt.fault))
        root = next(steps)
        if needs_its_model(root, guilt.name):
            # A model that looks like a known smallest one would get no smaller.
            while _form(root, guilt) not in self._smallest_forms and (step := next(steps, None)):
                root = step
            self._smallest_forms.add(_form(root, guilt))
        cause = cause_of(root, guilt.name)
        # A finding goes by its most urgent verdict, and needs a model that shows that one.
        self._faults[key := (cause, fault.verdict.verdict)] += 1
        if self._faults[key] > self._quota:
            return Diagnosis(fault, cause, guilt.name, None)
        smallest = deque([root, *steps], maxlen=1).pop()
        return Diagnosis(fault, cause, guilt.name, _as_found(fault, smallest))


def _as_found(fault: Judgement, smallest: Judgement) -> Judgement:
    """A small model that has the fault's own verdict under all of the fault's passes."""
    if smallest.before == fault.before:
        return fault
    whole = (
        smallest if smallest.passes == fault.passes else fault.again(smallest.before, fault.passes)
    )
    if whole.verdict == fault.verdict:
        return whole

    guilty = smallest.passes
    needs_no_other_pass = (
        guilty != fault.passes and fault.again(fault.before, guilty).verdict.is_fault
    )

    def keeps_fault(judgement: Judgement) -> bool:
        if (judgement.verdict, symptom(judgement)) != (fault.verdict, symptom(fault)):
            return False
        return not needs_no_other_pass or judgement.again(judgement.before, guilty).verdict.is_fault

    return deque(shrinking(fault, keeps_fault), maxlen=1).pop()


def _shows_the_symptom_of(fault: Judgement) -> Callable[[Judgement], bool]:
    wanted = symptom(fault)
    return lambda judgement: symptom(judgement) == wanted


def _form(fault: Judgement, guilt: PassAtFault) -> Hashable:
    operators = operators_left(fault.before, guilt.name)
    return guilt.name, kind_of(fault), symptom(fault), frozenset(operators.items())


def _text(model: ModelProto) -> str:
    return without_header(render(model)).strip()
