"""Looks for telling inputs: probes first, then a directed search for each goal, then crossovers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
from onnx import NodeProto

from onnx_conformance.oracle.budget import Budget, Effort, cost_of_run
from onnx_conformance.oracle.execution.arrays import Array
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.coverage import behaviour_of, goals_of
from onnx_conformance.oracle.inputs.dictionary import Dictionary
from onnx_conformance.oracle.inputs.directed import directed_samples, inputs_behind
from onnx_conformance.oracle.inputs.dry_run import DryRun, Seen, examples_of
from onnx_conformance.oracle.inputs.goals import Crossing, Goal, Side
from onnx_conformance.oracle.inputs.intervals import Interval, Intervals
from onnx_conformance.oracle.inputs.probes import Probe, further_sizes, probes
from onnx_conformance.oracle.inputs.spaces import Sample, Space, TooLarge, Trial
from onnx_conformance.oracle.inputs.values import rng
from onnx_conformance.oracle.operators import Behaviour, Use
from onnx_conformance.oracle.settings import Feed

Nodes = Sequence[tuple[Runner, NodeProto]]

# With two conditions, a crossover meets both about every third time.
_CROSSOVERS, _CROSSOVERS_FOR_AN_OPEN_GOAL = 6, 64
_MOST_BRANCHES = 4  # Each multiplies the probes; the search still visits the others.


class Focus:
    """What some nodes ask of the inputs: their goals, their dictionary, and how many probes."""

    def __init__(self, nodes: Nodes, guards: Nodes = (), entries: Sequence[Any] = ()) -> None:
        """`guards` only lend their goals. `entries` lead the dictionary."""
        self.goals = [goal for it in (*nodes, *guards) for goal in goals_of(*it)]
        levels = (it.level for it in self.goals if isinstance(it, Crossing))
        self.dictionary = Dictionary.of(((it.flow, node) for it, node in nodes), entries, levels)
        kinds = (behaviour_of(node, it.flow) for it, node in (*nodes, *guards))
        self.behaviour = max(kinds, default=Behaviour.MOVES)
        self._cone = len(nodes) + len(guards) if guards else None

    def trials(
        self,
        space: Space,
        start: Trial,
        effort: Effort,
        first: Iterable[Probe] = (),
        sizes: Iterable[Probe] | None = None,
    ) -> Iterator[Trial]:
        """A glance has no directed search, and no sizes of its own."""
        goals = [] if effort is Effort.GLANCE else self.goals
        if sizes is None:
            sizes = (
                ()
                if effort is Effort.GLANCE
                else further_sizes(space, start, self.dictionary, self.behaviour)
            )
        search = Search(space, start, goals, effort, self._cone)
        yield from search(
            chain(first, probes(space, start, self.dictionary, self.behaviour, sizes))
        )
        # The probes count only in the branches that they took, so the others get them too.
        for way_in, deciding in search.ways_in[:_MOST_BRANCHES]:
            more = further_sizes(space, way_in, self.dictionary, self.behaviour)
            again = probes(space, way_in, self.dictionary, self.behaviour, more)
            held = ((_holding(it, deciding) for it in probe) for probe in again)
            yield from Search(space, start, [], effort, self._cone)(held)


def _holding(sample: Sample, values: Feed) -> Sample:
    return sample.with_values(
        {n: it for n, it in values.items() if it.shape == sample.feed[n].shape}
    )


class Search:
    """Yields inputs that the original accepts. Its goals then say what none of them showed."""

    def __init__(
        self,
        space: Space,
        start: Trial,
        goals: Sequence[Goal],
        effort: Effort,
        nodes: int | None = None,
    ) -> None:
        """A run is charged for so many `nodes`, where the others have no part in the search."""
        self._space, self._start, self._goals, self._effort = space, start, goals, effort
        self._cost = partial(
            cost_of_run, nodes or len(space.original.flow.nodes), space.original.size
        )
        self._budget = Budget.of(effort)
        self._finds: list[Sample] = []
        """Each with only the inputs that brought a goal nearer."""
        self.ways_in: list[tuple[Sample, Feed]] = []
        """For each branch that the start does not take: a sample, and its deciding inputs."""
        self._dry_run = cache(DryRun)

    def __call__(self, probes: Iterable[Probe]) -> Iterator[Trial]:
        accepted: list[Sample] = [self._start]
        for probe in probes:
            if not self._budget:
                break
            if trial := self._first_accepted(probe):
                accepted += [Sample(trial.feed, trial.sizes)] if self._goals else []
                yield trial
        self._budget = Budget.of(self._effort)  # However many probes there were.
        for count, sample in enumerate(accepted if self._goals else (), 1):
            self._observe(sample)
            if count == min(len(accepted), 2):  # Two inputs meet most goals.
                self._rule_out()
        pending = list(self._goals)
        while ready := [it for it in pending if it.base]:  # One in a branch waits for the way in.
            pending = [it for it in pending if not it.base]
            for goal in ready:
                yield from self._pursue(goal)
            yield from self._crossovers()
        if any(it.is_open for it in self._goals):  # What is missing may lie just beside a bend.
            for goal in (it for it in self._goals if isinstance(it, Crossing) and it.base):
                goal.missing.add(Side.NEAR)
                yield from self._pursue(goal)

    def _first_accepted(self, probe: Probe) -> Trial | None:
        for sample in probe:
            self._budget.spend(self._cost(sample.feed))
            with suppress(TooLarge):
                if trial := self._space.attempt(sample):
                    return trial
        return None

    def _rule_out(self) -> None:
        inputs = self._space.inputs.values()
        for runner in dict.fromkeys(it.runner for it in self._goals if it.missing):
            given = self._space.known_ranges()
            if not (runner.is_original and any(it.takes_nan for it in inputs)):
                tests = (it for it in runner.flow.nodes if it.op_type in ("IsInf", "IsNaN"))
                given |= {it.output[0]: Interval(0, 0) for it in tests}
            examples = cache(partial(examples_of, runner, self._start.feed))
            intervals = Intervals(runner.flow, given, lambda name, it=examples: it().get(name))  # type: ignore[misc]
            for goal in (it for it in self._goals if it.missing and it.runner is runner):
                goal.ruled_out = goal.impossible(intervals)
                goal.missing -= goal.ruled_out

    def _watch(self, goals: Sequence[Goal], feed: Feed) -> Seen:
        """The goals are all of one model. Nothing is seen once the budget is spent."""
        measured = frozenset(it.tensor for it in goals if it.is_of_a_length)
        watched = frozenset(name for it in goals if not it.is_of_a_length for name in it.tensors)
        if feed.keys() >= watched | measured:
            return defaultdict(list, {name: [value] for name, value in feed.items()})
        if not self._budget:
            return defaultdict(list)
        found = self._dry_run(goals[0].runner, watched, measured)(feed, self._space.most_bytes)
        self._budget.spend(found.work)
        return defaultdict(list) if found.is_too_large else found.seen

    def _observe(self, sample: Sample) -> None:
        due: dict[Runner, list[Goal]] = defaultdict(list)
        for goal in (it for it in self._goals if it.missing):
            due[goal.runner].append(goal)
        for goals in due.values():
            seen = self._watch(goals, sample.feed)
            for goal in (it for it in goals if seen[it.tensor]):
                goal.base = goal.base or sample
                is_always_empty = (
                    not sample.sizes
                    and not np.size(seen[goal.tensor][0])
                    and goal.tensor not in goal.runner.flow.sized_by_values
                )
                new = set(goal.missing) if is_always_empty else goal.missing & goal.outcomes(seen)
                goal.missing -= new
                if new and sample is not self._start:
                    names = (it.name for it in inputs_behind(goal, self._space))
                    self._finds.append(Sample({it: sample.feed[it] for it in names}, sample.sizes))
                    if goal.node.op_type == "If" and all(
                        it is not sample for it, _ in self.ways_in
                    ):
                        self.ways_in.append((sample, self._finds[-1].feed))

    def _pursue(self, goal: Goal) -> Iterator[Trial]:
        watch = partial(self._watch, [goal])
        for group in directed_samples(goal, self._space, watch) if goal.missing else ():
            for sample in group:
                if trial := self._first_accepted(self._space.fallbacks(sample)):
                    self._observe(trial)
                    yield trial
                elif {it.use for it in inputs_behind(goal, self._space)} == {Use.AXES}:
                    goal.missing -= goal.outcomes(watch(sample.feed))  # No model takes that axis.
            if not goal.missing or not self._budget:
                return

    def _crossovers(self) -> Iterator[Trial]:
        """What was found for different goals, side by side, as a conjunction needs it."""
        for turn in range(_CROSSOVERS_FOR_AN_OPEN_GOAL if self._finds else 0):
            is_wanted = self._effort is Effort.WITNESS or any(it.is_open for it in self._goals)
            if not self._budget or not (is_wanted or (turn < _CROSSOVERS and self._finds[1:])):
                return
            finds = [self._finds[n] for n in rng.permutation(len(self._finds))[: rng.randint(1, 8)]]
            with suppress(TooLarge):
                child = self._space.at(self._start, finds[0].sizes) or self._start
                for name, value in (it for find in finds for it in find.feed.items()):
                    child = child.with_values({name: _crossed(child.feed[name], value, turn % 2)})
                if trial := self._first_accepted([child]):
                    self._observe(trial)
                    yield trial


def _crossed(old: Array, new: Array, by_element: int) -> Array:
    new = np.resize(new, old.shape) if new.size else old
    is_kept = rng.random_sample(old.shape) < 0.5
    return np.where(is_kept, old, new) if by_element and old.size > 1 else new
