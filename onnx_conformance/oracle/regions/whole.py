"""The whole models, on which alone a fault can be shown."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from onnx_conformance.oracle.budget import Effort
from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.inputs.goals import Goal
from onnx_conformance.oracle.inputs.inversion import preimages
from onnx_conformance.oracle.inputs.ordinary import first_trial, spaces_of, why_none
from onnx_conformance.oracle.inputs.probes import given_ends, usual_sizes
from onnx_conformance.oracle.inputs.search import Focus, Search
from onnx_conformance.oracle.inputs.spaces import ModelSpace, Sample, TooLarge, Trial
from onnx_conformance.oracle.regions.branches import Branches
from onnx_conformance.oracle.regions.examples import Examples
from onnx_conformance.oracle.regions.outcomes import Differs, Unexplained, Witness
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.walk import result_of

# Around a region that is accounted for already. Among Piper's 2,500, one look takes over a minute.
_MOST_GUARDS_OF_A_SECOND_LOOK = 1000


class WholeModels:
    def __init__(
        self,
        comparison: Comparison,
        spaces: Sequence[ModelSpace],
        doubt_on: Callable[[Trial], Verdict | None],
    ) -> None:
        """`spaces` hold the inputs that may be held against the result."""
        self.comparison, self.settings = comparison, comparison.settings
        self._spaces, self._doubt_on = spaces, doubt_on

    @cached_property
    def space(self) -> ModelSpace:
        """For the regions. Given inputs are samples, and do not limit their tests."""
        if self.settings.feeds:
            space = ModelSpace(self.comparison.original, self.settings)
            if first_trial(space) is not None:
                return space
        return self._spaces[0]

    @cached_property
    def branches(self) -> Branches:
        return Branches(self.space)

    @cached_property
    def examples(self) -> Examples:
        return Examples([self.space.start, *self.branches.ways_in])

    def witness_among(self, trials: Iterable[Trial]) -> Witness | None:
        for trial in trials:
            if (doubt := self._doubt_on(trial)) is not None:
                self.comparison.doubt = doubt
            if (fault := self.comparison.fault_on(trial)) is not None:
                return Witness(fault, trial)
        return None

    def ordinary_inputs(self) -> Iterator[Trial]:
        """The first, those at the usual other sizes, and those at the user's limits."""
        for space in self._spaces:
            yield space.start
            for trial in Search(space, space.start, [], Effort.GLANCE)(
                usual_sizes(space, space.start)
            ):
                space.planner.note_accepted(trial.sizes)
                yield trial
            for symbol, size, sample_at in given_ends(space, space.start):
                try:
                    yield from filter(None, map(space.attempt, filter(None, [sample_at()])))
                except TooLarge:
                    detail = f"size {symbol} = {size} is too large to run; lower it in --size"
                    self.comparison.doubt = Verdict("undecided", detail)

    def inputs_for_branches(self) -> Iterator[Trial]:
        return (it for it in self.branches.explored() if self.space in self._spaces)

    def inputs_for(self, focus: Focus, effort: Effort) -> Iterator[Trial]:
        return (it for space in self._spaces for it in focus.trials(space, space.start, effort))

    def lifted(self, suspect: Differs) -> Witness | Differs | None:
        """Tries the region's values as they are. None where the original takes no such sizes."""
        example = self.examples.samples[suspect.place]
        try:
            base = self.space.at(example, suspect.trial.sizes)
            if base is None or (base is not example and self.space.attempt(base) is None):
                return None
            spaces = (it for it in self._spaces if not it.supplied or it.inputs)
            trials = (it.attempt(self._with_inputs_of(suspect, it, base)) for it in spaces)
            return self.witness_among(filter(None, trials)) or suspect
        except TooLarge:
            return replace(suspect, is_too_large=True)

    def _with_inputs_of(self, suspect: Differs, space: ModelSpace, base: Sample) -> Sample:
        base = base if space is self.space else space.start
        values = ((n, it) for n, it in suspect.trial.feed.items() if n in space.inputs)
        return base.with_values(
            {n: it for n, it in values if np.shape(it) == np.shape(base.feed[n])}
        )

    def search_around(self, unexplained: Unexplained, effort: Effort) -> Witness | list[Goal]:
        """Looks for an input that shows a region's difference, or else gives the goals left.

        Unchanged nodes may guard the way in or the way out. The rest of the model does not count.
        """
        region, original = unexplained.region, self.comparison.original
        flow, inside = original.flow, region.tensors
        after = flow.descendants(flow.outermost(it.ours) for it in region.cuts)
        cone = flow.upstream([*inside, *(result_of(flow.nodes[at]) for at in after)])
        guards = [(original, it) for it in flow.nodes if result_of(it) in cone - inside]
        if effort is not Effort.WITNESS and len(guards) > _MOST_GUARDS_OF_A_SECOND_LOOK:
            return []
        focus = Focus(region.nodes, guards)
        for space in self._spaces:
            start = space.start
            for start in self._guesses(unexplained, space):
                if witness := self.witness_among([start]):
                    return witness
            if witness := self.witness_among(focus.trials(space, start, effort)):
                return witness
        return [it for it in focus.goals if it.lacks_a_side]

    def _guesses(self, suspect: Unexplained, space: ModelSpace) -> Iterator[Trial]:
        """Inputs that bring the values at which a region differs, or something near them."""
        if not isinstance(suspect, Differs) or (space.supplied and not space.inputs):
            return
        steady = space.original.flow.steady
        targets = {n: it for n, it in suspect.trial.feed.items() if n not in steady}
        with suppress(TooLarge):
            if base := self.space.at(self.examples.samples[suspect.place], suspect.trial.sizes):
                sample = self._with_inputs_of(suspect, space, base)
                guesses = chain([sample], preimages(space, sample, targets))
                yield from filter(None, map(space.attempt, guesses))


def whole_models(
    comparison: Comparison, doubt_on: Callable[[Trial], Verdict | None] = lambda _: None
) -> WholeModels | Verdict:
    """`undecided` where the original takes no input."""
    spaces = spaces_of(comparison.original, comparison.settings, comparison.defaults)
    if not (usable := [it for it in spaces if it.first]):
        return Verdict("undecided", why_none(spaces[0]))
    return WholeModels(comparison, usable, doubt_on)
