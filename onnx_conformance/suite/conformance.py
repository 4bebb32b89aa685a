"""The checks that a test calls."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pytest
from onnx import ModelProto

from onnx_conformance import registry
from onnx_conformance.cases import Case, Pattern
from onnx_conformance.cases.catalogue import pattern_of
from onnx_conformance.cases.draws import Strategy, in_some_contexts
from onnx_conformance.cases.pins import Pins
from onnx_conformance.errors import UsageError
from onnx_conformance.goldens import GoldenStore
from onnx_conformance.results.judgement import Judgement
from onnx_conformance.results.target import LeftOut
from onnx_conformance.suite.again import again_line
from onnx_conformance.suite.collection import parameters_of
from onnx_conformance.suite.lookahead import Job
from onnx_conformance.suite.parameters import CaseParameter
from onnx_conformance.suite.referee import Referee, Ruling, failing_on_bad_usage
from onnx_conformance.suite.strategies import StrategyRun

NEXT_ITEM_KEY = pytest.StashKey[pytest.Item | None]()
_FAILURES_SHOWN = 3


@dataclass(frozen=True)
class Optimized:
    """One judged case. Its assertions fail, skip or xfail as the gate decides."""

    judgement: Judgement
    ruling: Ruling

    def assert_same_outputs(self) -> None:
        """The result is valid, keeps the interface, and computes what the original does."""
        if self.judgement.verdict != "equal":
            _conclude([self.ruling])

    def assert_expected_structure(self) -> None:
        """The result meets the case's `expect`, where the baseline or `--require` demands it."""
        _conclude([self.ruling])


class Conformance:
    def __init__(self, referee: Referee) -> None:
        self._referee = referee
        self._session = referee.session

    def optimize(self, transform: str, case: Case | CaseParameter) -> Optimized:
        """Judge one case, and record it."""
        judgement = self._referee.judge(transform, self._fit(transform, case), self._next_job())
        return Optimized(judgement, self._referee.record(judgement))

    def check(self, transform: str, case: Case | CaseParameter) -> None:
        """Judge one case, and end the test as the gate decides."""
        # A test may go on to other cases, of which one is selected.
        if self._session.selection.has_case(transform, case.name):
            _conclude([self.optimize(transform, case).ruling])

    def check_strategy(self, transform: str, strategy: Pattern | Strategy) -> None:
        """Judge a strategy's draws, some of them in contexts, and record each on its own."""
        run = StrategyRun(self._referee, transform)
        if transform in registry.transform_names() and strategy is pattern_of(transform):
            _conclude(run.replay(Pins(transform)))
        else:
            plain = strategy.strategy() if isinstance(strategy, Pattern) else strategy
            _conclude(run.draw(in_some_contexts(plain)))

    def check_torch_module(self, transform: str, case: Case) -> None:
        """Judge a TestCase's torch module at other shapes and constants."""
        run = StrategyRun(self._referee, transform, f"{case.name}_")
        cache = self._session.cache
        _conclude(run.replay(Pins(transform, case, cache.exported if cache else None)))

    def check_golden(self, key: str, transform: str, case: Case) -> None:
        """Hold the optimizer's result against its golden, or store it with `--update-golden`."""
        referee, store, options = self._referee, self._session.goldens, self._session.options
        if store is None or (options.golden_dir is None and not referee.optimizer.is_reference):
            pytest.fail("goldens need --golden-dir for any optimizer but the reference", False)
        tried = referee.attempt(transform, self._fit(transform, case))
        mismatch = None
        if not options.update_golden and tried.after is not None:
            mismatch = self._mismatch(store, key, tried.after)
            if mismatch is None:
                return
        with failing_on_bad_usage(transform, case):
            judgement = tried.judged(self._session.cache)
        if judgement.after is None or judgement.verdict != "equal":
            what = "is not stored" if options.update_golden else "cannot match a golden"
            self._without_golden(judgement, f"{key} {what}")
        elif mismatch is None:
            self.hold_against(store, key, judgement.after)
        else:
            again = again_line(referee.item, judgement.result())
            pytest.fail(f"{mismatch}\nagain: {again}", pytrace=False)

    def hold_against(self, store: GoldenStore, key: str, model: ModelProto) -> None:
        if (mismatch := self._mismatch(store, key, model)) is not None:
            pytest.fail(mismatch, pytrace=False)

    def _mismatch(self, store: GoldenStore, key: str, model: ModelProto) -> str | None:
        states = self._referee.notes.goldens
        try:
            if self._session.options.update_golden:
                states[key] = store.update(key, model)
                return None
            states[key] = "checked"
            return store.check(key, model)
        except UsageError as error:
            return str(error)

    def _without_golden(self, judgement: Judgement, what: str) -> None:
        """A result that is not known to be sound has no golden, and ends as the gate decides."""
        message = (
            f"{what}, because the result is not known to be sound: {judgement.verdict.message}"
        )
        decision, _ = self._referee.decide(judgement)
        _conclude([Ruling(replace(decision, reason=message), message)])

    def _fit(self, transform: str, given: Case | CaseParameter) -> Case:
        if not self._session.selection.has_case(transform, given.name):
            pytest.skip("not selected by --transform and --case")
        if isinstance(given, CaseParameter):  # Collection has fitted it.
            return given.case
        try:
            with failing_on_bad_usage(transform, given):
                return self._session.fit(given, self._referee.item)
        except LeftOut as reason:
            self._referee.notes.left_out.append(str(reason))
            pytest.skip(f"left out: {reason}")

    def _next_job(self) -> Job | None:
        """Only where the next test is this one with another case."""
        item = self._referee.item
        following = item.stash.get(NEXT_ITEM_KEY, None)
        values = parameters_of(following)
        if values.keys() != {"transform", "case"} or not isinstance(values["case"], CaseParameter):
            return None
        is_same_test = getattr(following, "function", None) is getattr(item, "function", item)
        # A case that could not be wrapped is left for its own test to report.
        case = (
            vars(values["case"]).get("wrapped") if values["case"].context else values["case"].case
        )
        return (values["transform"], case) if is_same_test and case else None


def _conclude(rulings: Sequence[Ruling]) -> None:
    failures = [it for it in rulings if it.decision.outcome == "fail"]
    if failures and (error := failures[0].error) is not None:
        error.add_note(failures[0].message)
        raise error
    if failures:
        hidden = len(failures) - _FAILURES_SHOWN
        more = [f"and {hidden} more of {len(rulings)} draws"] if hidden > 0 else []
        shown = [it.message for it in failures[:_FAILURES_SHOWN]]
        pytest.fail("\n\n".join(shown + more), pytrace=False)
    decisions = [it.decision for it in rulings]
    for decision in decisions:
        if decision.outcome == "xfail":
            # `pytest.xfail` would format a traceback, which takes longer than most cases.
            raise pytest.xfail.Exception(decision.reason, pytrace=False)
    if all(decision.outcome == "skip" for decision in decisions):
        pytest.skip(decisions[0].reason if decisions else "every draw was left out or not selected")
