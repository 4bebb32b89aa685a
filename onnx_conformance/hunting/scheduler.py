"""Chooses the next graphs. They depend on the seed and the optimizer, and on no timing."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from random import Random

from onnx_conformance.hunting.corpus import Corpus, Kept, Rewrite
from onnx_conformance.hunting.plan import Hunt, OptimizerFacts, Task, TaskReport
from onnx_conformance.hunting.recipes import MUTATE, SPLICE, joined, keeping
from onnx_conformance.hunting.seeds import (
    COMPOSED,
    EXPORT_PIECE,
    FAMILY,
    IN_TURN,
    NAMED,
    OPERATORS,
    PATTERN,
    USER_PIECE,
)

_GRAPHS_A_TASK = 16
# A named case costs a tenth of a draw, and those of the operators hold many graphs each.
_SOURCES = (
    *(COMPOSED, NAMED, OPERATORS, IN_TURN, PATTERN, NAMED),
    *(FAMILY, IN_TURN, OPERATORS, NAMED, EXPORT_PIECE, NAMED),
)
_OPENING_TASKS = 36  # Half of them hold about three cases of each transform and family.
# A task is planned from the reports of all but the last few before it, which may still be running.
_FEWEST_RUNNING, _MOST_RUNNING = 4, 32
_MOST_HIDDEN_PARTS = 1024
_AIMED_TASKS = 8  # With --pass, all but one in so many tasks go on from a graph that fired it.
_WELL_TRIED = 200
_EFFORT_FOR_A_FAULT = 8


class Scheduler:
    def __init__(self, plan: Hunt, optimizer: OptimizerFacts) -> None:
        self._plan = plan = plan.with_passes_of(optimizer)
        self._idle = list(optimizer.passes)
        """The passes that have not been seen to fire."""
        pieces = [USER_PIECE] * bool(plan.models)
        self._in_turn = cycle((*pieces, IN_TURN, IN_TURN))
        self._random = Random(f"{plan.seed}/{plan.first}")
        self._sources = cycle((*_SOURCES, *pieces * 4))
        self._drawn: Counter[str] = Counter()
        self._corpus = Corpus()
        self._hidden: deque[str] = deque(maxlen=_MOST_HIDDEN_PARTS)
        self._planned = self._learnt = self._steps = 0
        self._reports: dict[int, TaskReport] = {}
        self._parents: dict[int, tuple[Rewrite, Kept]] = {}

    def next_task(self) -> Task | None:
        """None at the end, and for as long as it waits for a report."""
        number, limit = self._planned, 1 if self._plan.replay else self._plan.graphs
        count = _GRAPHS_A_TASK if limit is None else limit - number * _GRAPHS_A_TASK
        if count <= 0 or not self._catch_up():
            return None
        self._planned += 1
        chosen = self._plan.passes
        if self._plan.replay:
            return Task(number, [self._plan.replay], watched=chosen)
        graphs = range(min(count, _GRAPHS_A_TASK))
        if (rewrite := self._rewrite_to_explore(number)) is None:
            if not self._goes_in_turn(number):
                return Task(number, [self._fresh() for _ in graphs], watched=chosen)
            recipes = [self._seed(self._in_turn) for _ in graphs]
            return Task(number, recipes, watched=chosen or tuple(self._idle))
        kept, is_first = rewrite.least_tried(), not rewrite.effort
        kept.tasks += 1
        rewrite.running += 1
        rewrite.effort += len(graphs)
        self._parents[number] = rewrite, kept
        return Task(number, [self._onward() for _ in graphs], kept.parent, is_first, chosen)

    def take(self, report: TaskReport) -> None:
        self._reports[report.task.number] = report

    def _catch_up(self) -> bool:
        running = min(_FEWEST_RUNNING + self._planned // 8, _MOST_RUNNING)
        while self._learnt <= self._planned - running:
            if self._learnt not in self._reports:
                return False
            self._learn(self._reports.pop(self._learnt))
            self._learnt += 1
        return True

    def _learn(self, report: TaskReport) -> None:
        if report.task.parent is not None:
            rewrite, kept = self._parents.pop(report.task.number)
            rewrite.running -= 1
            if report.parent_recipe is not None:
                kept.parent = replace(kept.parent, recipe=report.parent_recipe, nodes=())
            if report.fired is not None:
                self._corpus.credit(rewrite, frozenset(report.fired))
            rewrite.effort += _EFFORT_FOR_A_FAULT * sum(bool(it.cause) for it in report.outcomes)
        fired = {*(report.fired or ()), *(name for it in report.outcomes for name in it.fired)}
        self._idle = [name for name in self._idle if name not in fired]
        for outcome in report.outcomes:
            if report.task.parent is None:
                self._hidden += (joined(outcome.recipe, keeping(it)) for it in outcome.parts)
            for seen in outcome.rewrites:
                self._corpus.offer(outcome.recipe, seen)

    def _goes_in_turn(self, number: int) -> bool:
        """Whether a task of fresh graphs takes the cases that are likeliest to fire passes."""
        if self._plan.passes:
            return number % 4 != 3
        return bool(self._idle) and number < _OPENING_TASKS and number % 2 == 0

    def _rewrite_to_explore(self, number: int) -> Rewrite | None:
        """Two tasks in three while some rewrite is little tried, and then one in three."""
        if self._plan.passes:
            return self._corpus.most_promising(_MOST_RUNNING) if number % _AIMED_TASKS else None
        if self._goes_in_turn(number) or number % 3 == 0:
            return None
        if (rewrite := self._corpus.most_promising()) is None:
            return None
        return rewrite if number % 3 == 1 or self._corpus.staleness(rewrite) < _WELL_TRIED else None

    def _fresh(self) -> str:
        """Some are a step away from their seed, or spliced, to meet what no seed holds."""
        if self._hidden and self._random.random() < 0.5:
            return self._hidden.popleft()
        recipe = self._seed(self._sources)
        chance = self._random.random()
        if chance < 0.05:
            return joined(recipe, self._seed(self._sources), self._step(SPLICE))
        return joined(recipe, self._step(MUTATE)) if chance < 0.2 else recipe

    def _seed(self, sources: Iterator[str]) -> str:
        source = next(sources)
        self._drawn[source] += 1
        return f"{source}{self._plan.first + self._drawn[source] - 1}"

    def _onward(self) -> str:
        """Mostly one step, since a missing guard lies that near."""
        chance = self._random.random()
        if chance < 0.06:
            rewrite = self._random.choice(list(self._corpus.rewrites.values()))
            return joined(rewrite.graphs[0].parent.recipe, self._step(SPLICE))
        return joined(*(self._step(MUTATE) for _ in range(2 if chance < 0.2 else 1)))

    def _step(self, kind: str) -> str:
        self._steps += 1
        return f"{kind}{self._plan.first + self._steps}"
