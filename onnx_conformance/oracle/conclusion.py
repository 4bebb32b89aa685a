"""Words the verdict, once the search for a difference has ended."""

from collections.abc import Sequence

from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.regions import wording
from onnx_conformance.oracle.regions.locating import first_difference, unusual_parts
from onnx_conformance.oracle.regions.outcomes import Accounted, Differs, Unexplained, Witness
from onnx_conformance.oracle.regions.whole import WholeModels
from onnx_conformance.oracle.verdict import Verdict

_MOST_NAMED = 4  # So that the message fits two lines.


def without_a_witness(
    whole: WholeModels, outcomes: Sequence[Accounted | Unexplained], grounds: str
) -> Verdict:
    """`equal`, on these grounds, unless something is left in doubt."""
    comparison = whole.comparison
    comparison.evidence |= _evidence(comparison, outcomes)
    if comparison.doubt is not None:
        return comparison.doubt
    is_unchanged = not outcomes and not comparison.candidate.is_served
    if not comparison.agreed and not is_unchanged:
        assert comparison.obstacle is not None
        return Verdict(
            "undecided",
            f"{comparison.obstacle.value} on every input tried; pass others with --inputs",
        )
    for outcome in (it for it in outcomes if not isinstance(it, Accounted)):
        problem, advice = wording.problem(outcome), wording.advice(outcome, whole.space)
        detail = f"the outputs agree on the inputs tried, but {problem}; {advice}"
        return Verdict("undecided", detail, _beginning(outcome, whole))
    return Verdict("equal", "; ".join([*_tried(comparison), grounds, *comparison.remarks]))


def fault_of(witness: Witness, whole: WholeModels) -> Verdict:
    """With advice, where it takes an input for which a user's model may not be meant."""
    fault, settings = witness.verdict, whole.settings
    is_generated = whole.comparison.agreed and settings.locate and not settings.feeds
    if is_generated and (parts := list(unusual_parts(whole.space, witness.trial))[:2]):
        things, options = (" and ".join(it) for it in zip(*parts, strict=True))
        fault.detail += (
            f"\nthe models agreed on ordinary inputs, and here {things}; "
            f"if the model is not meant for that, say what it is for with {options}"
        )
    return fault


def _beginning(outcome: Unexplained, whole: WholeModels) -> str:
    """The first tensor of a region that is seen to differ, or else its result."""
    comparison, result = whole.comparison, outcome.region.cuts[0].ours
    if not isinstance(outcome, Differs) or not whole.settings.locate:
        return result
    found = first_difference(comparison.original, comparison.candidate, whole.examples, result)
    return found[0] if found and found[0] in outcome.region.tensors else result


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
