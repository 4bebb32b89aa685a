"""The checks that a test calls."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import pytest
from onnx import ModelProto

from onnx_conformance.cases import Case, Pattern
from onnx_conformance.cases.draws import Draws, Strategy, in_some_contexts, strategy_seed
from onnx_conformance.errors import UsageError
from onnx_conformance.gate import Decision
from onnx_conformance.goldens import GoldenStore
from onnx_conformance.optimizers import OptimizerFailed
from onnx_conformance.oracle import why_unrunnable
from onnx_conformance.reproducer import reproducer_files
from onnx_conformance.results import Result, failure_message
from onnx_conformance.results.judgement import Judgement, judge, reference_call
from onnx_conformance.suite.flags import draw_count, seed_of
from onnx_conformance.suite.notes import Notes
from onnx_conformance.suite.parameters import CaseParameter
from onnx_conformance.suite.session import Session

_FAILURES_SHOWN = 3
_Ruling = tuple[Decision, str]
"""The gate's decision, and the message for a failure."""


class Conformance:
    def __init__(self, session: Session, notes: Notes) -> None:
        self._session = session
        self._notes = notes

    def check(self, transform: str, case: Case | CaseParameter) -> None:
        """Judge one case, and end the test as the gate decides."""
        judgement = self._judge(transform, case if isinstance(case, Case) else case.case)
        _conclude([self._record(judgement, selector=judgement.case.name)])

    def check_strategy(self, transform: str, strategy: Pattern | Strategy) -> None:
        """Judge a strategy's draws, some of them in contexts, and record each on its own."""
        plain = strategy.strategy() if isinstance(strategy, Pattern) else strategy
        count = draw_count(self._session.config)
        rulings = self._record_draws(transform, in_some_contexts(plain), count, "strategy")
        self._notes.drawn.append(transform)
        _conclude(rulings)

    def check_varied(self, transform: str, name: str, strategy: Strategy) -> None:
        """Judge a few draws from a slow strategy, such as one that exports a torch module."""
        count = max(1, draw_count(self._session.config) // 20)
        _conclude(self._record_draws(transform, strategy, count, f"varied {name}", f"{name}_"))

    def check_golden(self, key: str, transform: str, case: Case) -> None:
        """Hold the optimizer's result against its golden, or store it with `--update-golden`."""
        session = self._session
        assert session.goldens is not None
        if session.options.update_golden:
            judgement = self._judge(transform, case)
            if judgement.after is None or judgement.verdict != "equal":
                self._without_golden(judgement, f"{key} is not stored")
            else:
                self.hold_against(session.goldens, key, judgement.after)
            return
        call = reference_call(session.subject, transform, case, session.options.strict_initializers)
        try:
            mismatch = session.goldens.check(key, session.subject(case.model(), **call))
        except (OptimizerFailed, UsageError) as failure:
            mismatch = f"{key}: {failure}"
        if mismatch is None:
            return
        judgement = self._judge(transform, case)
        if judgement.verdict != "equal":
            self._without_golden(judgement, f"{key} cannot match a golden")
        pytest.fail(mismatch, pytrace=False)

    def hold_against(self, store: GoldenStore, key: str, model: ModelProto) -> None:
        try:
            if self._session.options.update_golden:
                self._notes.goldens[key] = store.update(key, model)
                return
            mismatch = store.check(key, model)
        except UsageError as error:
            mismatch = str(error)
        if mismatch is not None:
            pytest.fail(mismatch, pytrace=False)

    def _without_golden(self, judgement: Judgement, what: str) -> None:
        """A result that is not known to be sound has no golden, and ends as the gate decides."""
        message = (
            f"{what}, because the result is not known to be sound: {judgement.verdict.message}"
        )
        _conclude([(replace(self._session.decide(judgement.result()), reason=message), message)])

    def _judge(self, transform: str, case: Case) -> Judgement:
        session = self._session
        try:
            return judge(session.subject, transform, case, session.options.strict_initializers)
        except UsageError as error:
            message = f"{transform} / {case.name}: {error}"
        pytest.fail(message, pytrace=False)

    def _record_draws(
        self, transform: str, strategy: Strategy, count: int, selector: str, prefix: str = ""
    ) -> list[_Ruling]:
        seed = seed_of(self._session.config)
        draws = Draws(strategy, count, strategy_seed(prefix + transform, seed))
        rulings: list[_Ruling] = []
        for case in draws:
            judgement = self._judge(transform, replace(case, name=prefix + case.name))
            # A draw that onnxruntime cannot run is no case.
            if judgement.verdict == "undecided" and why_unrunnable(judgement.before):
                continue
            failures = sum(decision.outcome == "fail" for decision, _ in rulings)
            shrink = partial(self._shrunk, draws, case, judgement)
            rulings.append(self._record(judgement, selector, shrink, failures < _FAILURES_SHOWN))
        return rulings

    def _shrunk(self, draws: Draws, drawn: Case, judgement: Judgement) -> Judgement:
        def again(case: Case) -> Judgement:
            return self._judge(judgement.transform, replace(case, name=judgement.case.name))

        def has_the_same_fault(case: Case) -> bool:
            return again(case).verdict == judgement.verdict

        smallest = again(draws.shrink(drawn, has_the_same_fault))
        return smallest if smallest.verdict == judgement.verdict else judgement

    def _decide(self, result: Result, case: Case) -> Decision:
        def repeat() -> str:
            return self._judge(result.transform, case).verdict.verdict

        session = self._session
        decision = session.decide(result)
        if decision.outcome != "fail" or session.is_missing_required(result):
            return decision
        return session.unsteadiness.excuse(result, repeat, session.subject.close) or decision

    def _record(
        self,
        judgement: Judgement,
        selector: str,
        shrink: Callable[[], Judgement] | None = None,
        is_shown: bool = True,
    ) -> _Ruling:
        session, result = self._session, judgement.result()
        if result.verdict == "undecided":
            result = replace(result, detail=judgement.verdict.detail)
        decision = self._decide(result, judgement.case)
        wants_reproducer = result.is_fault and session.options.artifacts is not None
        is_failure = decision.outcome == "fail"

        if result.is_fault or is_failure:
            # Each step of shrinking a hang would wait for the time limit.
            can_shrink = result.is_fault and result.verdict != "timeout"
            if shrink and can_shrink and is_failure and (wants_reproducer or is_shown):
                judgement = shrink()
            command = session.command_for(result.transform, selector, result.verdict == "equal")
            result = replace(judgement.result_with_evidence(), command=command)
        if wants_reproducer:
            self._notes.reproducers[result.case] = reproducer_files(
                *result.key,
                judgement.before,
                judgement.after,
                judgement.verdict,
                session.subject,
                **judgement.call,
            )
        self._notes.results.append(result.to_json())
        self._notes.notices += [decision.notice] if decision.notice else []
        if not is_failure:
            return decision, ""
        message = failure_message(result, session.subject.label)
        return decision, message if session.baseline is None else f"{message}\n{decision.reason}"


def _conclude(rulings: Sequence[_Ruling]) -> None:
    failures = [message for decision, message in rulings if decision.outcome == "fail"]
    if failures:
        hidden = len(failures) - _FAILURES_SHOWN
        more = [f"and {hidden} more of {len(rulings)} draws"] if hidden > 0 else []
        pytest.fail("\n\n".join(failures[:_FAILURES_SHOWN] + more), pytrace=False)
    decisions = [decision for decision, _ in rulings]
    for decision in decisions:
        if decision.outcome == "xfail":
            pytest.xfail(decision.reason)
    if all(decision.outcome == "skip" for decision in decisions):
        pytest.skip(decisions[0].reason if decisions else "undecided: no draw runs in onnxruntime")
