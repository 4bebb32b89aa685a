"""Tests one region alone."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from onnx_conformance.oracle.budget import Effort
from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.execution.crashes import RunFailed
from onnx_conformance.oracle.inputs.probes import further_sizes, usual_sizes
from onnx_conformance.oracle.inputs.search import Focus
from onnx_conformance.oracle.inputs.spaces import Trial
from onnx_conformance.oracle.inputs.trees import corners_of_leaves
from onnx_conformance.oracle.regions.cutting import Region
from onnx_conformance.oracle.regions.outcomes import (
    Account,
    Accounted,
    Differs,
    Outcome,
    Presumed,
    Unexercised,
    Unexplained,
    Untestable,
    Witness,
)
from onnx_conformance.oracle.regions.propagation import propagating
from onnx_conformance.oracle.regions.space import RegionSpace, Surroundings
from onnx_conformance.oracle.regions.tables import pass_over_shared_tables, unread_rows
from onnx_conformance.oracle.regions.twins import discrepancies, presumed
from onnx_conformance.oracle.regions.whole import WholeModels
from onnx_conformance.oracle.tolerance.explanations import Obstacle

_MOST_DIFFERENCES = 4  # Each costs an analysis, and a run of the whole models.


class Tester:
    def __init__(self, whole: WholeModels) -> None:
        self._whole = whole
        self.around = Surroundings(whole.space, whole.examples)
        self._seeds: list[Differs] = []
        self._known: dict[Hashable, Accounted] = {}

    def outcome(self, region: Region, may_repeat: bool, suspects: Sequence[Unexplained]) -> Outcome:
        """With `may_repeat`, a region like one that was accounted for is not tested again.

        One that has grown from any of the `suspects` is first fed what set these apart.
        """
        self._seeds = [
            it
            for it in suspects
            if isinstance(it, Differs) and it.region.cuts[0].ours in region.tensors
        ]
        branches, name = self._whole.branches, region.cuts[0].ours
        if branches.never_runs(name):
            return Accounted(region, Account.NEVER_RUNS)
        if (space := self.around.space_of(region)) is None:
            goals = branches.in_the_way(name)
            return Unexercised(region, goals) if goals else Untestable(region, "no input runs it")
        if (form := space.form if may_repeat and not self._seeds else None) in self._known:
            return replace(self._known[form], region=region)
        match outcome := self._test(space):
            case Accounted() if form:
                self._known[form] = outcome
            case Unexercised(goals=goals) if all(it.size_needed for it in goals):
                # No size that can be run gets there, but the numbers that it would give can be fed.
                freed = RegionSpace(space.region, self.around, space.place, frees_shapes=True)
                if len(freed.inputs) > len(space.inputs):
                    again = self._test(freed)
                    return again if isinstance(again, Accounted) else outcome
            case Differs() if (grown := region.grown_backward()) is not region:
                wider = self.around.space_of(grown)
                again = self._test(wider) if wider else outcome
                if isinstance(again, Accounted):
                    return replace(
                        again, region=region, account=Account.GROWN_BACKWARD, suspect=outcome
                    )
                return again if isinstance(again, Witness) else outcome
        return outcome

    def _test(self, space: RegionSpace) -> Outcome:
        region, whole = space.region, self._whole
        # Where the region is all of the models, and all its inputs count, a difference is a fault.
        is_final = space.original is whole.comparison.original and not whole.settings.feeds
        alone = Comparison(space.original, space.candidate, whole.settings)
        comparison = whole.comparison if is_final else alone
        try:
            space.begin()
        except RunFailed as failure:
            return Untestable(region, f"onnxruntime does not run it: {failure}")

        changes = discrepancies(region)
        nodes = [(it, it.flow.nodes[at]) for it in space.runners for at in sorted(it.flow.live)]
        entries = [entry for it in changes for entry in it.entries]
        focus = Focus(nodes, entries=[*entries, *space.numbers_behind])
        pass_over_shared_tables(region, focus.goals)
        trials = chain(
            _trials(space, focus, self._seeds, is_final),
            unread_rows(space, focus.goals, whole.settings),
        )
        found = whole.witness_among(trials) if is_final else self._suspect(space, alone, trials)
        if found:
            return found
        if comparison.doubt is not None and not is_final:
            return Untestable(region, comparison.doubt.detail)
        if not comparison.agreed and comparison.obstacle not in (Obstacle.UNDEFINED, None):
            return Untestable(region, comparison.obstacle.value)
        if not comparison.agreed:
            return Accounted(region, Account.UNDEFINED)
        if goals := [it for it in focus.goals if it.is_open]:
            return Unexercised(region, goals)
        if not space.near_one and (change := presumed(changes, space.has_free_settings)):
            return Presumed(region, change)
        account = Account.RANGE if space.is_confined else Account.FREE_INPUTS
        is_exact = comparison.is_exact and not space.original.flow.inputs_sized_by_values
        return Accounted(region, account, len(comparison.agreed), is_exact or is_final)

    def _suspect(
        self, space: RegionSpace, comparison: Comparison, trials: Iterator[Trial]
    ) -> Outcome | None:
        """Each difference is tried on the whole models at once."""
        suspects: list[Differs] = []
        for trial in chain([space.start], trials):
            if (difference := comparison.fault_on(trial)) is None:
                continue
            suspect = Differs(space.region, trial, space.place, difference)
            lifted = suspect if space.frees_shapes else self._whole.lifted(suspect)
            if isinstance(lifted, Witness):
                return lifted
            if trial is space.start and space.near_one and difference == "values":
                # The difference is there on the first input, and the outputs are within tolerance.
                return Accounted(space.region, Account.TOLERANCE, 1, is_exact=False)
            suspects += [lifted] if lifted else []
            if len(suspects) == _MOST_DIFFERENCES or trial is space.start:
                break
        return suspects[0] if suspects else None


def _trials(
    space: RegionSpace, focus: Focus, seeds: list[Differs], has_had_usual_sizes: bool
) -> Iterator[Trial]:
    start = space.start
    sizes = chain(
        () if has_had_usual_sizes else usual_sizes(space, start),
        further_sizes(space, start, focus.dictionary, focus.behaviour)
        if space.region.depends_on_sizes
        else (),
    )
    first = (
        [start.with_values(it)] for it in corners_of_leaves(space.runners, start.feed, space.inputs)
    )
    inherited = ([it] for seed in seeds for it in propagating(seed, space))
    return focus.trials(space, start, Effort.REGION, chain(inherited, first), sizes)
