"""The checks that a test calls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pytest
from onnx import ModelProto

from onnx_conformance import registry
from onnx_conformance.cases import Case, Pattern
from onnx_conformance.cases.catalogue import pattern_of
from onnx_conformance.cases.draws import Draws, Strategy, in_some_contexts, strategy_seed
from onnx_conformance.cases.pins import Pins
from onnx_conformance.errors import UsageError
from onnx_conformance.gate import Decision
from onnx_conformance.goldens import GoldenStore
from onnx_conformance.optimizers import OptimizerFailed
from onnx_conformance.oracle import why_unrunnable
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.reproducer import reproducer_files
from onnx_conformance.results import Result, failure_message
from onnx_conformance.results.judgement import Judgement, attempt, judge
from onnx_conformance.suite.flags import draw_count, has_default_draws, seed_of
from onnx_conformance.suite.notes import Notes
from onnx_conformance.suite.parameters import CaseParameter
from onnx_conformance.suite.session import Session

_FAILURES_SHOWN = 3
_Ruling = tuple[Decision, str]
"""The gate's decision, and the message for a failure."""


@dataclass(frozen=True)
class Optimized:
    """One judged case. Its assertions fail, skip or xfail as the gate decides."""

    judgement: Judgement
    ruling: _Ruling

    def assert_same_outputs(self) -> None:
        """The result is valid, keeps the interface, and computes what the original does."""
        if self.judgement.verdict != "equal":
            _conclude([self.ruling])

    def assert_expected_structure(self) -> None:
        """The result meets the case's `expect`, where the baseline or `--require` demands it."""
        _conclude([self.ruling])


class Conformance:
    def __init__(self, session: Session, notes: Notes) -> None:
        self._session = session
        self._notes = notes

    def optimize(self, transform: str, case: Case | CaseParameter) -> Optimized:
        judgement = self._judge(transform, case if isinstance(case, Case) else case.case)
        return Optimized(judgement, self._record(judgement, selector=judgement.case.name))

    def check(self, transform: str, case: Case | CaseParameter) -> None:
        """Judge one case, and end the test as the gate decides."""
        _conclude([self.optimize(transform, case).ruling])

    def check_strategy(self, transform: str, strategy: Pattern | Strategy) -> None:
        """Judge a strategy's draws, some of them in contexts, and record each on its own."""
        if transform in registry.transform_names() and strategy is pattern_of(transform):
            rulings = self._record_pins(transform, Pins(transform), "strategy")
        else:
            plain = strategy.strategy() if isinstance(strategy, Pattern) else strategy
            draws = self._draws(in_some_contexts(plain), transform)
            rulings = self._record_draws(transform, draws, "strategy")
        self._notes.drawn.append(transform)
        _conclude(rulings)

    def check_varied(self, transform: str, name: str, strategy: Strategy) -> None:
        """Judge a few draws from a slow strategy."""
        draws = self._draws(strategy, f"{name}_{transform}", one_in=20)
        _conclude(self._record_draws(transform, draws, f"varied {name}", f"{name}_"))

    def check_torch_module(self, transform: str, case: Case) -> None:
        """Judge a TestCase's torch module at other shapes and constants."""
        pins = Pins(transform, case)
        _conclude(self._record_pins(transform, pins, f"varied {case.name}", f"{case.name}_"))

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
        rules = Rules(strict_initializers=session.options.strict_initializers)
        tried = attempt(session.subject, transform, case, rules)
        try:
            mismatch = (
                f"{key}: {tried.failure}"
                if tried.after is None
                else session.goldens.check(key, tried.after)
            )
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
            return judge(
                session.subject,
                transform,
                case,
                Rules(strict_initializers=session.options.strict_initializers),
            )
        except UsageError as error:
            message = f"{transform} / {case.name}: {error}"
        pytest.fail(message, pytrace=False)

    def _draws(self, strategy: Strategy, name: str, one_in: int = 1) -> Draws:
        config = self._session.config
        count = max(1, draw_count(config) // one_in)
        return Draws(strategy, count, strategy_seed(name, seed_of(config)))

    def _record_pins(self, transform: str, pins: Pins, *naming: str) -> list[_Ruling]:
        config = self._session.config
        if not has_default_draws(config):
            fresh = pins.fresh(draw_count(config), seed_of(config))
            return self._record_draws(transform, fresh, *naming)
        rulings = self._record_draws(transform, pins, *naming)
        if self._session.is_reference:
            rulings += self._record_draws(transform, pins.live(), *naming, only_faults=True)
        return rulings

    def _record_draws(
        self,
        transform: str,
        draws: Draws | Pins,
        selector: str,
        prefix: str = "",
        *,
        only_faults: bool = False,
    ) -> list[_Ruling]:
        rulings: list[_Ruling] = []
        for case in draws:
            judgement = self._judge(transform, replace(case, name=prefix + case.name))
            if only_faults and not judgement.verdict.is_fault:
                continue
            # A draw that onnxruntime cannot run is no case.
            if judgement.verdict == "undecided" and why_unrunnable(judgement.before):
                continue
            failures = sum(decision.outcome == "fail" for decision, _ in rulings)
            shrink = partial(self._shrunk, draws, case, judgement)
            rulings.append(self._record(judgement, selector, shrink, failures < _FAILURES_SHOWN))
        return rulings

    def _shrunk(self, draws: Draws | Pins, drawn: Case, judgement: Judgement) -> Judgement:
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
