"""Takes one test's cases to the gate's decision, and notes what the controller needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pytest

from onnx_conformance.cases import Case
from onnx_conformance.errors import UsageError
from onnx_conformance.gate import Baseline, Ruling, decide
from onnx_conformance.gate.decision import new_faults, suite_transforms
from onnx_conformance.gate.flaky import merged, repeats
from onnx_conformance.optimizers import Optimizer
from onnx_conformance.oracle.verdict import FAULTS
from onnx_conformance.reproducer import reproducer_files
from onnx_conformance.results import Result, failure_message
from onnx_conformance.results.judgement import USER_MODELS, Attempt, Judgement, judge
from onnx_conformance.results.recording import recorded
from onnx_conformance.results.terminal import printable
from onnx_conformance.suite.again import again_line
from onnx_conformance.suite.lookahead import Job
from onnx_conformance.suite.notes import Notes
from onnx_conformance.suite.session import Session

_FORGOTTEN = (
    "no --optimizer was given, so the reference was judged on the cases of {};"
    " name yours, or bind it with each_case(..., optimizer=...)"
)


@dataclass(frozen=True)
class Decided:
    decision: Ruling
    message: str = ""
    """For a failure."""
    error: BaseException | None = None
    """What an optimizer in this process raised, for the debugger."""


class CaseRunner:
    def __init__(
        self, session: Session, optimizer: Optimizer, item: pytest.Item, notes: Notes
    ) -> None:
        self.session, self.optimizer, self.item, self.notes = session, optimizer, item, notes

    def attempt(self, transform: str, case: Case, next_job: Job | None = None) -> Attempt:
        with failing_on_bad_usage(transform, case):
            return self.session.lookahead.attempt(self.optimizer, (transform, case), next_job)

    def judge(self, transform: str, case: Case, next_job: Job | None = None) -> Judgement:
        with failing_on_bad_usage(transform, case):
            return self.attempt(transform, case, next_job).judged(self.session.cache)

    def record(self, judgement: Judgement) -> Decided:
        session, notes, optimizer = self.session, self.notes, self.optimizer
        row, decision, known = self.decide(judgement)
        self._note_what_is_left_out(judgement)
        if judgement.is_left_out and "" in judgement.by_graph and not row.faults:
            return Decided(Ruling("skip", f"left out: {judgement.verdict.detail}"))
        if session.options.update_baseline:
            session.flaky_search.add(row, judgement, optimizer, session.entry_for(judgement))
        row = self._with_evidence(row, judgement, decision, known)
        notes.results.append(row)
        notes.known += [known] if known and session.against else []
        notes.declined += judgement.is_declined
        notes.optimizers.add((optimizer.spec, optimizer.version, optimizer.label))
        if session.options.reach:
            session.lookahead.settle()
            notes.fired += judgement.optimizer.fired(judgement.before) or ()
            notes.passes.update(judgement.optimizer.passes())
        if self._is_forgotten(judgement):
            notes.warnings.add(_FORGOTTEN.format(judgement.transform))
        elif session.options.optimizer and optimizer is not session.optimizer:
            notes.warnings.add(f"{optimizer.label} was judged where a test or fixture names it")
        if decision.outcome != "fail":
            return Decided(decision)
        notes.failed.append((row.key, decision.reason))
        lines = [
            failure_message(row, optimizer.label),
            decision.reason if session.is_gate else None,
            *notes.warnings,
            row.cause and f"finding: {row.cause}",
            row.output,
        ]
        error = judgement.failure and judgement.failure.__cause__
        message = printable("\n".join(filter(None, lines)))
        return Decided(decision, message, error if session.is_debugging else None)

    def decide(self, judgement: Judgement) -> tuple[Result, Ruling, Result | None]:
        """The case's row without evidence, the decision, and what the case was held to."""
        session, other, required = self.session, self.session.against, self._is_required(judgement)
        if not judgement.verdict:
            session.lookahead.settle()  # Its graphs go through the optimizer one by one.
        known = session.entry_for(judgement) if other is None else self._row_from(other, judgement)
        row = recorded(judgement, known)
        if session.options.update_baseline:
            return row, decide(row, Baseline([row]), required), None
        baseline = Baseline([known]) if other and known else session.baseline
        decision = decide(row, baseline, required)
        if known is None or not new_faults(row, known) or session.is_debugging:
            return row, decision, known
        if other is not None:
            known = self._with_its_flaky_faults(known, row, other, judgement)
            return row, decide(row, Baseline([known]), required), known
        if self._varies_as_recorded(row, known, judgement):
            self.notes.passed_on_repeat.append(row.key)
            decision = Ruling("xfail", "known flaky fault, in a form that was not recorded")
        return row, decision, known

    def _varies_as_recorded(self, row: Result, known: Result, like: Judgement) -> bool:
        """A flaky graph may do anything now and then, but not something new in every call."""
        flaky = {it.graph for it in known.faults if it.flaky}
        if not flaky or not {it.graph for it in new_faults(row, known)} <= {"", *flaky}:
            return False
        rows = (self._row_from(self.optimizer, like, known) for _ in repeats(self.optimizer))
        return any(not new_faults(it, known) for it in rows)

    def _with_its_flaky_faults(
        self, known: Result, row: Result, other: Optimizer, like: Judgement
    ) -> Result:
        """The other optimizer is repeated until it shows this fault too, as a recording would."""
        # Once the run is sure to fail, more repeats would only slow it.
        for _ in () if self.session.has_regression else repeats(other):
            known = merged(known, self._row_from(other, like, known))
            if not new_faults(row, known):
                return known
        self.session.has_regression = True
        return known

    def _row_from(
        self, optimizer: Optimizer, like: Judgement, known: Result | None = None
    ) -> Result:
        return recorded(self._judged_by(optimizer, like), known)

    def _judged_by(self, optimizer: Optimizer, like: Judgement) -> Judgement:
        session = self.session
        return judge(optimizer, like.transform, like.case, session.rules, cache=session.cache)

    def _note_what_is_left_out(self, judgement: Judgement) -> None:
        left_out = [it.verdict.detail for it in judgement.by_graph.values() if it.is_left_out]
        self.notes.left_out += left_out
        refusals = (it.verdict.evidence.get("unsupported") for it in judgement.by_graph.values())
        self.notes.unsupported += [
            (it["operator"], it["types"], it["opset"]) for it in refusals if it
        ]
        if left_out and judgement.transform == USER_MODELS:
            self.notes.warnings.add(
                f"the result for the model {judgement.case.name!r} is right by the specification,"
                " but computes something else in onnxruntime"
            )

    def _is_required(self, judgement: Judgement) -> bool:
        is_named = self.session.is_required(judgement.transform)
        return is_named or self._is_promised(judgement) or self._is_forgotten(judgement)

    def _is_promised(self, judgement: Judgement) -> bool:
        is_ours = self.optimizer.is_reference and judgement.transform in suite_transforms()
        return is_ours and self.session.is_plain_reference

    def _is_forgotten(self, judgement: Judgement) -> bool:
        """Whether a user's own case expects a rewrite of the reference, which nobody named."""
        is_unnamed = self.optimizer.is_reference and self.session.options.optimizer is None
        is_own = judgement.transform not in suite_transforms()
        return is_unnamed and is_own and judgement.case.expect is not None

    def _with_evidence(
        self, row: Result, judgement: Judgement, decision: Ruling, known: Result | None
    ) -> Result:
        options = self.session.options
        is_known = known is not None and decision.outcome == "xfail"
        is_kept = options.results is not None or options.artifacts is not None
        # Nobody would see a known fault's cause, and a green run stays quick.
        if decision.outcome != "fail" and (not row.is_fault or (is_known and not is_kept)):
            return row
        if not row.is_fault or (self.session.is_debugging and not is_kept):
            evidence = replace(judgement.result_with_evidence(), verdict=row.verdict)
        else:
            # Of several faulty graphs, one that is new is shown.
            new = [it for it in new_faults(row, known) if it.verdict in FAULTS] if known else []
            graph = (new or [it for it in row.faults if it.verdict == row.verdict])[0].graph
            is_beside = known and new and any(it.graph == graph for it in known.faults)
            older_cause = known.cause if known and is_beside else None
            evidence = self._diagnosed(judgement.by_graph[graph], is_known, older_cause)
        is_miss = (
            not row.is_fault and row.structure == "missed" and not self._is_promised(judgement)
        )
        return replace(
            evidence,
            structure=row.structure,
            bytes_before=row.bytes_before,
            bytes_after=row.bytes_after,
            faults=row.faults,
            command=again_line(self.item, row, is_miss),
        )

    def _diagnosed(self, fault: Judgement, is_known: bool, older_cause: str | None) -> Result:
        session, other = self.session, self.session.against

        def is_older(small: Judgement) -> bool:
            return other is not None and self._judged_by(other, small).verdict == small.verdict

        # Known faults must not use up the few models that are shrunk for a cause.
        triage = session.triages[id(self.optimizer), is_known]
        diagnosis = triage.diagnose(
            fault, is_older if other and not is_known else None, older_cause
        )
        row = diagnosis.result()
        if session.options.artifacts is not None:
            self.notes.reproducers.append((row.key, reproducer_files(diagnosis.shown)))
        return row


@contextmanager
def failing_on_bad_usage(transform: str, case: Case) -> Iterator[None]:
    """A model that cannot be read fails its own test, and the others still run."""
    try:
        yield
    except UsageError as error:
        message = f"{transform} / {case.name}: {error}"
        raise pytest.fail.Exception(message, pytrace=False) from None
