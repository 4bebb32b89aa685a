"""Judges a strategy's draws, each as a case of its own."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise

from onnx_conformance.cases import Case
from onnx_conformance.cases.draws import Draws, Strategy, strategy_seed
from onnx_conformance.cases.pins import Pins
from onnx_conformance.oracle import why_unrunnable
from onnx_conformance.results.judgement import Judgement
from onnx_conformance.results.target import LeftOut
from onnx_conformance.suite.flags import draw_count, profile_of, seed_of
from onnx_conformance.suite.referee import Referee, Ruling


class StrategyRun:
    def __init__(self, referee: Referee, transform: str, prefix: str = "") -> None:
        self._referee, self._session = referee, referee.session
        self._transform, self._prefix = transform, prefix
        self._count, self._seed = draw_count(referee.item.config), seed_of(referee.item.config)
        self._rulings: dict[str, Ruling] = {}

    def draw(self, strategy: Strategy, one_in: int = 1) -> list[Ruling]:
        seed = strategy_seed(self._prefix + self._transform, self._seed)
        self._record(Draws(strategy, max(1, self._count // one_in), seed))
        return list(self._rulings.values())

    def replay(self, pins: Pins) -> list[Ruling]:
        """The pinned draws. Another seed replaces them, and another profile adds to them."""
        session, is_quick = self._session, profile_of(self._session.config) == "quick"
        if self._seed is None:
            self._record(pins)
        if self._seed is not None or not is_quick:
            self._record(pins.fresh(self._count, self._seed))
        elif self._referee.optimizer.is_reference:
            self._record(pins.live(), only_faults=True)
        if not (self._prefix or session.selection.case_globs or session.fits_cases):
            self._referee.notes.drawn.append(self._transform)
        return list(self._rulings.values())

    def _record(self, draws: Iterable[Case], only_faults: bool = False) -> None:
        referee = self._referee
        left_out = [] if only_faults else referee.notes.left_out
        for case, following in pairwise(chain(self._selected(draws, left_out), [None])):
            assert case is not None
            next_job = None if following is None else (self._transform, following)
            judgement = referee.judge(self._transform, case, next_job)
            if judgement.verdict == "undecided" and self._is_unrunnable(judgement):
                left_out.append("drawn, and onnxruntime cannot run them")
            elif judgement.verdict.is_fault or not only_faults:
                shrink = partial(self._shrunk, draws, judgement)
                self._rulings[case.name] = referee.record(judgement, shrink)

    def _selected(self, draws: Iterable[Case], left_out: list[str]) -> Iterator[Case]:
        selection = self._session.selection
        for case in draws if selection.may_have_draws(self._transform, self._prefix) else ():
            name = self._prefix + case.name
            if name not in self._rulings and selection.has_case(self._transform, name):
                try:
                    yield self._session.fit(replace(case, name=name), self._referee.item)
                except LeftOut as reason:
                    left_out.append(str(reason))

    def _is_unrunnable(self, judgement: Judgement) -> bool:
        return why_unrunnable(judgement.before, rules=judgement.rules) is not None

    def _shrunk(self, draws: Iterable[Case], fault: Judgement) -> Judgement:
        """hypothesis shrinks the first of its own draws that fails. Triage does the rest."""
        session = self._session
        has_failed = any(it.decision.outcome == "fail" for it in self._rulings.values())
        if has_failed or not isinstance(draws, Draws):
            return fault
        # Each step for a hang would wait for the time limit, and a smaller draw may not fit.
        if fault.verdict == "timeout" or session.fits_cases or session.is_debugging:
            return fault

        def again(case: Case) -> Judgement:
            return self._referee.judge(self._transform, replace(case, name=fault.case.name))

        drawn = replace(fault.case, name=fault.case.name.removeprefix(self._prefix))
        smallest = again(draws.shrink(drawn, lambda it: again(it).verdict == fault.verdict))
        return smallest if smallest.verdict == fault.verdict else fault
