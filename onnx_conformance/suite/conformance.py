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
from onnx_conformance.gate import Ruling
from onnx_conformance.goldens import GoldenStore
from onnx_conformance.results.judgement import Judgement
from onnx_conformance.results.target import LeftOut, NotSelected
from onnx_conformance.suite.again import again_line
from onnx_conformance.suite.case_runner import CaseRunner, Decided, failing_on_bad_usage
from onnx_conformance.suite.collection import parameters_of
from onnx_conformance.suite.lookahead import Job
from onnx_conformance.suite.parameters import CaseParameter
from onnx_conformance.suite.strategies import StrategyRun

NEXT_ITEM_KEY = pytest.StashKey[pytest.Item | None]()


@dataclass(frozen=True)
class Optimized:
    """One judged case. Its assertions fail, skip or xfail as the gate decides."""

    _conformance: "Conformance"
    _decided: Decided
    _is_sound: bool

    def assert_same_outputs(self) -> None:
        """The result is valid, keeps the interface, and computes what the original does."""
        passed = Decided(Ruling("pass", "sound"))
        self._conformance.conclude([passed if self._is_sound else self._decided])

    def assert_expected_structure(self) -> None:
        """The result meets the case's `expect`, where the baseline or `--require` demands it."""
        self._conformance.conclude([self._decided])


class Conformance:
    def __init__(self, runner: CaseRunner) -> None:
        self._runner, self._session = runner, runner.session
        self._decisions: list[Ruling] = []

    def optimize(self, transform: str, case: Case | CaseParameter) -> Optimized:
        """Judge one case, and record it."""
        if isinstance(fitted := self._fit(transform, case), Decided):
            return Optimized(self, fitted, False)
        judgement = self._runner.judge(transform, fitted, self._next_job())
        return Optimized(self, self._runner.record(judgement), bool(judgement.verdict))

    def check(self, transform: str, case: Case | CaseParameter) -> None:
        """Judge one case, record it, and make both assertions."""
        self.optimize(transform, case).assert_expected_structure()

    def check_strategy(self, transform: str, strategy: Pattern | Strategy) -> None:
        """Judge a strategy's draws, some of them in contexts, and record each on its own."""
        run = StrategyRun(self._runner, transform)
        if transform in registry.transform_names() and strategy is pattern_of(transform):
            self.conclude(run.replay(Pins(transform)))
        else:
            plain = strategy.strategy() if isinstance(strategy, Pattern) else strategy
            self.conclude(run.draw(in_some_contexts(plain)))

    def check_torch_module(self, transform: str, case: Case) -> None:
        """Judge a TestCase's torch module at other shapes and constants."""
        run = StrategyRun(self._runner, transform, f"{case.name}_")
        self.conclude(run.replay(Pins(transform, case, self._session.cache.exported)))

    def check_golden(self, key: str, transform: str, case: Case) -> None:
        """Hold the optimizer's result against its golden, or store it with `--update-golden`."""
        runner, store, options = self._runner, self._session.goldens, self._session.options
        if store is None or (options.golden_dir is None and not runner.optimizer.is_reference):
            pytest.fail("goldens need --golden-dir for any optimizer but the reference", False)
        if isinstance(fitted := self._fit(transform, case), Decided):
            self.conclude([fitted])
            return
        tried = runner.attempt(transform, fitted)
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
            again = again_line(runner.item, judgement.result())
            pytest.fail(f"{mismatch}\nagain: {again}", pytrace=False)

    def hold_against(self, store: GoldenStore, key: str, model: ModelProto) -> None:
        if (mismatch := self._mismatch(store, key, model)) is not None:
            pytest.fail(mismatch, pytrace=False)

    def conclude(self, cases: Sequence[Decided]) -> None:
        """Only a failure ends the test here, so that a known fault hides no later case."""
        failures = [it for it in cases if it.decision.outcome == "fail"]
        if failures and (error := failures[0].error) is not None:
            error.add_note(failures[0].message)
            raise error
        if failures:
            is_verbose = self._session.config.get_verbosity() > 0
            shown = [it.message for it in failures[: None if is_verbose else 1]]
            hidden = len(failures) - len(shown)
            more = [f"and {hidden} more of {len(cases)} draws"] if hidden else []
            pytest.fail("\n\n".join(shown + more), pytrace=False)
        nothing = Ruling("skip", "every draw was left out or not selected")
        self._decisions += [it.decision for it in cases] or [nothing]

    def end_test(self) -> None:
        """As an expected failure if any case was one, and as a skip if all were."""
        for decision in self._decisions:
            if decision.outcome == "xfail":
                # `pytest.xfail` would format a traceback, which takes longer than most cases.
                raise pytest.xfail.Exception(decision.reason, pytrace=False)
        if {it.outcome for it in self._decisions} == {"skip"}:
            pytest.skip(self._decisions[0].reason)

    def _mismatch(self, store: GoldenStore, key: str, model: ModelProto) -> str | None:
        states = self._runner.notes.goldens
        try:
            if self._session.options.update_golden:
                states.append((key, store.update(key, model)))
                return None
            states.append((key, "checked"))
            return store.check(key, model)
        except UsageError as error:
            return str(error)

    def _without_golden(self, judgement: Judgement, what: str) -> None:
        """A result that is not known to be sound has no golden, and ends as the gate decides."""
        message = (
            f"{what}, because the result is not known to be sound: {judgement.verdict.message}"
        )
        _, decision, _ = self._runner.decide(judgement)
        self.conclude([Decided(replace(decision, reason=message), message)])

    def _fit(self, transform: str, given: Case | CaseParameter) -> Case | Decided:
        """The case as it is to run, or why it is skipped."""
        if not self._session.selection.has_case(transform, given.name):
            return Decided(Ruling("skip", "not selected by --transform and --case"))
        if isinstance(given, CaseParameter):  # Collection has fitted it.
            return given.case
        try:
            with failing_on_bad_usage(transform, given):
                return self._session.fit(given, self._runner.item)
        except LeftOut as reason:
            self._runner.notes.left_out += [] if isinstance(reason, NotSelected) else [str(reason)]
            return Decided(Ruling("skip", f"left out: {reason}"))

    def _next_job(self) -> Job | None:
        """Only where the next test is this one with another case."""
        item = self._runner.item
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
