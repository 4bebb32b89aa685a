"""Judges a strategy's draws, each as a case of its own."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise

from onnx_conformance.cases import Case
from onnx_conformance.cases.draws import Draws, Strategy, strategy_seed
from onnx_conformance.cases.pins import Pins
from onnx_conformance.results.judgement import Judgement
from onnx_conformance.results.target import LeftOut, NotSelected
from onnx_conformance.suite.case_runner import CaseRunner, Decided
from onnx_conformance.suite.flags import draw_count, profile_of, seed_of


class StrategyRun:
    def __init__(self, runner: CaseRunner, transform: str, prefix: str = "") -> None:
        self._runner, self._session = runner, runner.session
        self._transform, self._prefix = transform, prefix
        self._count, self._seed = draw_count(runner.item.config), seed_of(runner.item.config)
        self._decided: dict[str, Decided] = {}

    def draw(self, strategy: Strategy) -> list[Decided]:
        self._record(Draws(strategy, self._count, strategy_seed(self._transform, self._seed)))
        return list(self._decided.values())

    def replay(self, pins: Pins) -> list[Decided]:
        """The pinned draws. Another seed replaces them, and another profile adds to them."""
        session = self._session
        if self._seed is None:
            self._record(pins)
        if self._seed is not None or profile_of(session.config) != "quick":
            self._record(pins.fresh(self._count, self._seed))
        elif self._runner.optimizer.is_reference:
            self._record(pins.live(), only_faults=True)
        if not (self._prefix or session.selection.case_globs or session.fits_cases):
            self._runner.notes.drawn.append(self._transform)
        return list(self._decided.values())

    def _record(self, draws: Iterable[Case], only_faults: bool = False) -> None:
        runner = self._runner
        left_out = [] if only_faults else runner.notes.left_out
        for case, following in pairwise(chain(self._selected(draws, left_out), [None])):
            assert case is not None
            next_job = None if following is None else (self._transform, following)
            judgement = runner.judge(self._transform, case, next_job)
            if judgement.verdict == "undecided" and self._is_unrunnable(judgement):
                left_out.append("drawn, and onnxruntime cannot run them")
            elif judgement.verdict.is_fault or not only_faults:
                self._decided[case.name] = runner.record(judgement)

    def _selected(self, draws: Iterable[Case], left_out: list[str]) -> Iterator[Case]:
        selection = self._session.selection
        for case in draws if selection.may_have_draws(self._transform, self._prefix) else ():
            name = self._prefix + case.name
            if name not in self._decided and selection.has_case(self._transform, name):
                try:
                    yield self._session.fit(replace(case, name=name), self._runner.item)
                except LeftOut as reason:
                    left_out += [] if isinstance(reason, NotSelected) else [str(reason)]

    def _is_unrunnable(self, judgement: Judgement) -> bool:
        return judgement.cache.why_unrunnable(judgement.before, judgement.rules) is not None
