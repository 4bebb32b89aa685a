"""Finds a first input that a model accepts."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, cycle, islice

from onnx_conformance.oracle.budget import Budget, Effort, cost_of_run
from onnx_conformance.oracle.execution.arrays import is_float
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.dictionary import Dictionary
from onnx_conformance.oracle.inputs.probes import mutations, probes, usual_sizes
from onnx_conformance.oracle.inputs.search import Focus, Search
from onnx_conformance.oracle.inputs.spaces import ModelSpace, Sample, TooLarge, Trial
from onnx_conformance.oracle.inputs.values import Caution, Style, rng
from onnx_conformance.oracle.operators import Behaviour, Use
from onnx_conformance.oracle.settings import Feed, Settings
from onnx_conformance.protos.declarations import dimensions, format_shape

_MOST_GUESSES = 2000  # Each rejection takes onnxruntime far longer than a run.
_PLAIN_STYLES = (Style.UNIT, Style.POSITIVE, Style.TIES)


def spaces_of(
    original: Runner, settings: Settings, defaults: Feed | None = None
) -> list[ModelSpace]:
    """One for each input that the user gives, or else one for all; each with its first trial."""
    rng.seed(settings.seed % 2**32)
    spaces = [ModelSpace(original, settings, it, defaults) for it in settings.feeds or [{}]]
    for space in spaces:
        first_trial(space)
    return spaces


def all_trials(space: ModelSpace, most: int) -> Iterator[Trial]:
    """For a check without regions: so many probes, and as many inputs directed at the goals."""
    if (first := space.first) is None:
        return
    yield first
    focus = Focus([(space.original, node) for node in space.original.flow.nodes])
    styled = probes(space, first, focus.dictionary, Behaviour.SMOOTH)
    samples = islice(chain(usual_sizes(space, first), styled), most - 1)
    yield from islice(Search(space, first, focus.goals, Effort.WITNESS)(samples), 2 * most - 1)


def first_trial(space: ModelSpace) -> Trial | None:
    """The space keeps it, with the caution and the relation between sizes that it took."""
    for sample in _candidates(space):
        with suppress(TooLarge):
            if trial := space.attempt(sample):
                space.first = trial
                return trial
    return None


def _candidates(space: ModelSpace) -> Iterator[Sample]:
    planner, inputs, flow = space.planner, space.inputs.values(), space.original.flow
    is_plain = all(is_float(it.dtype) and it.use is Use.DATA for it in inputs)
    has_keys = any(it.dtype.hasobject or it.container for it in inputs)
    dictionary = Dictionary.of((flow, node) for node in flow.nodes if has_keys)
    masks, rejected = [it.name for it in inputs if it.use is Use.MASK], []
    ranks = [
        dict.fromkeys(planner.ranks, it) for it in (2, 1, 4, 3, 5, 0)[: 6 * bool(planner.ranks)]
    ]
    for space.plain_style in _PLAIN_STYLES if inputs else (Style.UNIT,):
        tried = []
        for sizes in chain(
            planner.related(masks), () if space.plain_style is Style.TIES else planner.guesses()
        ):
            if (outline := [planner.shape(name, sizes) for name in space.inputs]) in tried:
                continue
            tried.append(outline)
            cautions = (
                [Caution.NONE] if is_plain or space.plain_style is not Style.UNIT else Caution
            )
            for space.caution, rank in ((it, rank) for it in cautions for rank in ranks or [{}]):
                with suppress(TooLarge):
                    if sample := space.fresh(sizes | rank, dictionary):
                        yield sample
                        rejected.append(sample)
    yield from _guessed_settings(space, rejected) if inputs else ()


def _guessed_settings(space: ModelSpace, rejected: list[Sample]) -> Iterator[Sample]:
    """Settings that must fit each other and the data, such as a shape, are guessed at random."""
    inputs, flow = space.inputs.values(), space.original.flow
    space.caution, space.plain_style = Caution.NONE, Style.UNIT
    budget = Budget.of(Effort.WITNESS)
    dictionary = Dictionary.of((flow, it) for it in flow.nodes)
    walks = [(it, mutations(space, it, dictionary, walks=True)) for it in rejected[:4]]
    for turn, (sample, walk) in enumerate(cycle(walks)):
        if not budget or turn == _MOST_GUESSES:
            return
        sample = next(walk, sample)
        styles = {
            it.name: _PLAIN_STYLES[rng.randint(3)]
            for it in inputs
            if not it.is_setting or turn % 3 == 2
        }
        budget.spend(cost_of_run(len(flow.nodes), space.original.size, sample.feed))
        yield sample.with_values(
            space.drawn(space.shapes(sample), sample.sizes, styles, dictionary)
        )


def why_none(space: ModelSpace) -> str:
    if space.supplied:
        return f"the original rejects the inputs given with --inputs: {space.rejection}"
    if not space.declared:
        return f"the original does not run: {space.rejection}"
    listed = ", ".join(f"{it.name} {format_shape(dimensions(it.type))}" for it in space.declared)
    dynamic = (name for name in space.inputs if space.planner.is_dynamic(name))
    advice = "".join(f"--input-shape {name}=D0,D1,... or " for name in islice(dynamic, 1))
    return (
        f"the original rejects all that was tried for input {listed}; "
        f"pass {advice}--inputs FILE.npz. onnxruntime said: {space.rejection}"
    )
