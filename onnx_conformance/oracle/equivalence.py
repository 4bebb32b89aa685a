"""Decides whether two models that load, and that have one interface, compute the same."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from onnx_conformance.oracle.budget import Effort
from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.inputs.dictionary import Dictionary
from onnx_conformance.oracle.inputs.ordinary import spaces_of, why_none
from onnx_conformance.oracle.inputs.probes import Probe
from onnx_conformance.oracle.inputs.search import Focus, Search
from onnx_conformance.oracle.inputs.spaces import ModelSpace, TooLarge, Trial
from onnx_conformance.oracle.operators import Behaviour
from onnx_conformance.oracle.regions import wording
from onnx_conformance.oracle.regions.accounting import account_for_changes
from onnx_conformance.oracle.regions.examples import Examples
from onnx_conformance.oracle.regions.locating import first_difference, unusual_parts
from onnx_conformance.oracle.regions.outcomes import Accounted, Differs, Unexplained, Witness
from onnx_conformance.oracle.regions.whole import WholeModels
from onnx_conformance.oracle.verdict import Verdict

_MOST_NAMED = 4  # So that the message fits two lines.
_MOST_SYMBOLS = 4  # Each gets a search of its own.
_BYTES_FOR_LENGTHS = 1e9  # All the tensors of MiniLM at its 512 tokens fit.
_USUAL_LENGTHS, _LONGEST = (256, 2048), 2**14  # Where bfloat16 and float16 stop counting.


def judge(comparison: Comparison, doubt_on: Callable[[Trial], Verdict | None]) -> Verdict:
    """`doubt_on` is asked about each input, for a verdict that stands unless a fault is found."""
    spaces = spaces_of(comparison.original, comparison.settings, comparison.defaults)
    if not any(it.first for it in spaces):
        return Verdict("undecided", why_none(spaces[0]))
    whole = WholeModels(comparison, [it for it in spaces if it.first], doubt_on)

    found = _differences(whole)
    if isinstance(found, Witness):
        return _explained(found, whole)
    unexplained = [it for it in found if not isinstance(it, Accounted)]
    comparison.evidence |= _evidence(comparison, found)
    if comparison.doubt is not None:
        return comparison.doubt
    is_unchanged = not found and not comparison.candidate.is_served
    if not comparison.agreed and not is_unchanged:
        assert comparison.obstacle is not None
        return Verdict(
            "undecided",
            f"{comparison.obstacle.value} on every input tried; pass others with --inputs",
        )
    if unexplained:
        first = unexplained[0]
        problem, advice = wording.problem(first), wording.advice(first, whole.space)
        detail = f"the outputs agree on the inputs tried, but {problem}; {advice}"
        return Verdict("undecided", detail, _beginning(first, whole))
    summary = wording.summary([it for it in found if isinstance(it, Accounted)])
    if comparison.candidate.is_hidden:
        summary = "this rests on runs alone, since the runtime's graph is hidden"
    return Verdict("equal", "; ".join([*_tried(comparison), summary, *comparison.remarks]))


def _differences(whole: WholeModels) -> Witness | list[Accounted | Unexplained]:
    original, candidate = whole.comparison.original, whole.comparison.candidate
    if witness := whole.witness_among(whole.ordinary_inputs()):
        return witness
    if original.same_as(candidate):
        return []
    found = whole.witness_among(whole.inputs_for_branches()) or (
        [] if candidate.is_hidden else account_for_changes(whole)
    )
    if isinstance(found, Witness):
        return found
    if candidate.is_served:  # What runs is not the graph that was matched, so all of it is suspect.
        return whole.witness_among(_inputs_for_all(whole)) or found
    if original.model.functions != candidate.model.functions:
        nodes = [(it, node) for it in (original, candidate) for node in it.flow.nodes]
    elif not whole.comparison.agreed:
        nodes = [(original, node) for node in original.flow.nodes]
    else:  # Roundings add up across regions, and a later step may turn on them.
        nodes = [
            it
            for each in found
            if isinstance(each, Accounted) and not each.is_exact
            for it in each.region.nodes
        ]
    return (nodes and whole.witness_among(whole.inputs_for(Focus(nodes), Effort.GLANCE))) or found


def _inputs_for_all(whole: WholeModels) -> Iterator[Trial]:
    """A case of the suite is made to show its fault. A user's model gets its whole dictionary."""
    original, candidate = whole.comparison.original, whole.comparison.candidate
    sides = [original] if candidate.is_hidden else [original, candidate]
    focus = Focus([(it, node) for it in sides for node in it.flow.nodes])
    if not whole.settings.locate:
        yield from whole.inputs_for(focus, Effort.CASE if candidate.is_hidden else Effort.REGION)
        return
    focus.behaviour = max(focus.behaviour, Behaviour.STEPS)  # What cannot be seen may step.
    yield from whole.inputs_for(focus, Effort.WITNESS)
    space, planner = whole.space, whole.space.planner
    symbols = sorted(planner.symbols, key=lambda it: it in planner.batches)[:_MOST_SYMBOLS]
    usual = space.most_bytes
    for symbol in () if whole.settings.feeds else symbols:
        space.most_bytes = usual if symbol in planner.batches else max(usual, _BYTES_FOR_LENGTHS)
        probes = (_past(space, symbol, it) for it in _lengths(focus.dictionary))
        yield from Search(space, space.start, [], Effort.WITNESS)(probes)


def _lengths(dictionary: Dictionary) -> list[int]:
    """The largest that is mentioned between each two powers of two; it is past the others too."""
    numbers = (abs(it) for it in (*dictionary.numbers, *_USUAL_LENGTHS) if isinstance(it, int))
    return [*{it.bit_length(): it for it in sorted(numbers) if 1 < it <= _LONGEST}.values()]


def _past(space: ModelSpace, symbol: str, length: int) -> Probe:
    """Or else at that length, where a table of positions ends."""
    for size in (length + 3, length):
        with suppress(TooLarge):
            yield from filter(None, [space.with_size(space.start, symbol, size)])


def _beginning(outcome: Unexplained, whole: WholeModels) -> str:
    """The first tensor of a region that is seen to differ, or else its result."""
    comparison, result = whole.comparison, outcome.region.cuts[0].ours
    if not isinstance(outcome, Differs) or not whole.settings.locate:
        return result
    found = first_difference(comparison.original, comparison.candidate, whole.examples, result)
    return found[0] if found and found[0] in outcome.region.tensors else result


def _explained(witness: Witness, whole: WholeModels) -> Verdict:
    comparison, fault = whole.comparison, witness.verdict
    if not comparison.settings.locate and not comparison.candidate.is_hidden:
        fault.first_difference = None
        return fault
    if fault.first_difference is not None and not comparison.candidate.is_hidden:
        runners, examples = (comparison.original, comparison.candidate), Examples([witness.trial])
        if found := first_difference(*runners, examples, fault.first_difference):
            fault.first_difference = found[0]
            fault.detail += f"\nfirst difference: {found[1]}"
    if (
        comparison.agreed
        and comparison.settings.locate
        and not comparison.settings.feeds
        and (parts := list(unusual_parts(whole.space, witness.trial))[:2])
    ):
        things, options = (" and ".join(it) for it in zip(*parts, strict=True))
        fault.detail += (
            f"\nthe models agreed on ordinary inputs, and here {things}; "
            f"if the model is not meant for that, say what it is for with {options}"
        )
    return fault


def _evidence(
    comparison: Comparison, outcomes: Sequence[Accounted | Unexplained]
) -> dict[str, object]:
    return {
        "inputs_tried": len(comparison.agreed),
        "sizes": {name: [*map(list, tried)] for name, tried in _shapes(comparison).items()},
        "regions": [wording.as_json(it) for it in outcomes],
        "unexercised": [wording.problem(it) for it in outcomes if not isinstance(it, Accounted)],
    }


def _shapes(comparison: Comparison) -> dict[str, list[tuple[int, ...]]]:
    names = dict.fromkeys(name for shapes in comparison.agreed for name in shapes)
    return {
        name: [*dict.fromkeys(it[name] for it in comparison.agreed if name in it)] for name in names
    }


def _tried(comparison: Comparison) -> list[str]:
    """As in `on 9 inputs; at the sizes x [1..3, 8]`."""
    count, named = len(comparison.agreed), []
    for name, shapes in _shapes(comparison).items():
        ends = ((min(sizes), max(sizes)) for sizes in zip(*shapes, strict=False))
        spans = (f"{low}..{high}" if low < high else str(low) for low, high in ends)
        named.append(f"{name} [{', '.join(spans)}]")
    if len(named) > _MOST_NAMED:
        named[_MOST_NAMED:] = [f"and {len(named) - _MOST_NAMED} more"]
    return [
        *([f"on {count} input{'s' if count > 1 else ''}"] if count else []),
        *([f"at the sizes {', '.join(named)}"] if named else []),
    ]
