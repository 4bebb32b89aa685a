"""Takes one test's cases to the gate's decision, and notes what the controller needs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pytest

from onnx_conformance import registry
from onnx_conformance.cases import Case
from onnx_conformance.errors import UsageError
from onnx_conformance.gate import Baseline, Decision, decide
from onnx_conformance.gate.unsteady import repeats
from onnx_conformance.optimizers import Optimizer
from onnx_conformance.reproducer import reproducer_files
from onnx_conformance.results import Result, failure_message
from onnx_conformance.results.judgement import Attempt, Judgement, judge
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
class Ruling:
    decision: Decision
    message: str = ""
    """For a failure."""
    error: BaseException | None = None
    """What an optimizer in this process raised, for the debugger."""


class Referee:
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

    def record(self, judgement: Judgement, shrink: Callable[[], Judgement] | None = None) -> Ruling:
        """`shrink` gives a smaller draw with the same fault."""
        notes, optimizer = self.notes, self.optimizer
        if judgement.is_left_out:
            notes.left_out.append(judgement.verdict.detail)
            return Ruling(Decision("skip", f"left out: {judgement.verdict.detail}"))
        decision, known = self.decide(judgement)
        is_failure = decision.outcome == "fail"
        if is_failure and shrink and judgement.verdict.is_fault:
            judgement = shrink()
        result = self._row(judgement, decision, known)
        notes.results.append(result.to_json())
        notes.known += [known.to_json()] if known and self.session.against else []
        notes.unsteady += [result.key] if decision.notice == "unsteady" else []
        notes.optimizer = optimizer.spec, optimizer.version, optimizer.label
        if self.session.options.reach:
            self.session.lookahead.settle()
            notes.fired += judgement.optimizer.fired(judgement.before) or ()
            notes.passes = list(dict.fromkeys([*notes.passes, *judgement.optimizer.passes()]))
        if self._is_forgotten(judgement):
            notes.warnings = [_FORGOTTEN.format(judgement.transform)]
        elif self.session.options.optimizer and optimizer is not self.session.optimizer:
            notes.warnings = [f"{optimizer.label} was judged where a test or fixture names it"]
        if not is_failure:
            return Ruling(decision)
        error = judgement.failure and judgement.failure.__cause__
        message = self._message(result, decision, is_gated=known is not None)
        return Ruling(decision, message, error if self.session.is_debugging else None)

    def decide(self, judgement: Judgement) -> tuple[Decision, Result | None]:
        """Also what the case was held to."""
        session, result = self.session, _plain_row(judgement)
        baseline, other = session.baseline, session.against
        if session.options.update_baseline:
            baseline = Baseline([result])
        elif other is not None:
            baseline = Baseline([self._judged_by(other, judgement).result()])
        required = self._is_required(judgement)
        decision = decide(result, baseline, required)
        known = None if baseline is None else baseline.get(*result.key)
        is_in_doubt = known and session.unsteadiness.may_excuse(result, known)
        if not is_in_doubt or session.is_debugging or (required and result.structure == "missed"):
            return decision, known
        assert known is not None
        if other is not None:
            decision = session.unsteadiness.if_shared(
                result, known, self._repeats(other, judgement)
            )
        elif session.has_known_faults:  # So that a sound optimizer is never excused.
            verdicts = self._repeats(self.optimizer, judgement)
            decision = session.unsteadiness.if_rare(result, known, verdicts)
        return decision, known

    def _judged_by(self, optimizer: Optimizer, like: Judgement) -> Judgement:
        session = self.session
        return judge(optimizer, like.transform, like.case, session.rules, cache=session.cache)

    def _repeats(self, optimizer: Optimizer, like: Judgement) -> Iterator[str]:
        self.session.lookahead.settle()
        return repeats(lambda: self._judged_by(optimizer, like).verdict.verdict, optimizer.close)

    def _is_required(self, judgement: Judgement) -> bool:
        is_named = self.session.is_required(judgement.transform)
        return is_named or self._is_promised(judgement) or self._is_forgotten(judgement)

    def _is_promised(self, judgement: Judgement) -> bool:
        is_ours = self.optimizer.is_reference and judgement.transform in registry.transform_names()
        return is_ours and self.session.is_plain_reference

    def _is_forgotten(self, judgement: Judgement) -> bool:
        """Whether a user's own case expects a rewrite of the reference, which nobody named."""
        is_unnamed = self.optimizer.is_reference and self.session.options.optimizer is None
        is_own = judgement.transform not in registry.transform_names()
        return is_unnamed and is_own and judgement.case.expect is not None

    def _row(self, judgement: Judgement, decision: Decision, known: Result | None) -> Result:
        is_fault = judgement.verdict.is_fault
        if not is_fault and decision.outcome != "fail":
            return _plain_row(judgement)
        session, options = self.session, self.session.options
        is_known = known is not None and decision.outcome == "xfail" and not options.update_baseline
        is_kept = options.results is not None or options.artifacts is not None
        if is_known and not is_kept:  # Nobody would see its cause, and a green run stays quick.
            return _plain_row(judgement)
        if is_fault and (is_kept or not session.is_debugging):
            session.lookahead.settle()
            # Known faults must not use up the few models that are shrunk for a cause.
            diagnosis = session.triages[id(self.optimizer), is_known].diagnose(judgement)
            result, judgement = diagnosis.result(), diagnosis.shown
        else:
            result = judgement.result_with_evidence()
        if is_fault and options.artifacts is not None:
            self.notes.reproducers[result.key] = reproducer_files(judgement)
        is_miss = not is_fault and result.structure == "missed" and not self._is_promised(judgement)
        return replace(result, command=again_line(self.item, result, is_miss))

    def _message(self, result: Result, decision: Decision, is_gated: bool) -> str:
        other = self.session.against
        reason = decision.reason.replace("the baseline", other.label) if other else decision.reason
        lines = [
            failure_message(result, self.optimizer.label),
            reason if is_gated else None,
            *self.notes.warnings,
            result.cause and f"finding: {result.cause}",
            result.output,
        ]
        return printable("\n".join(filter(None, lines)))


@contextmanager
def failing_on_bad_usage(transform: str, case: Case) -> Iterator[None]:
    """A model that cannot be read fails its own test, and the others still run."""
    try:
        yield
    except UsageError as error:
        message = f"{transform} / {case.name}: {error}"
        raise pytest.fail.Exception(message, pytrace=False) from None


def _plain_row(judgement: Judgement) -> Result:
    result = judgement.result()
    is_undecided = result.verdict == "undecided"
    return replace(result, detail=judgement.verdict.detail) if is_undecided else result
