"""Says what became of the regions: in a sentence, and as JSON."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import leaves
from onnx_conformance.oracle.inputs.goals import Crossing, Entries, Goal, Truths
from onnx_conformance.oracle.inputs.spaces import ModelSpace
from onnx_conformance.oracle.regions.cutting import Part, Region
from onnx_conformance.oracle.regions.outcomes import (
    Accounted,
    Differs,
    Presumed,
    Unexercised,
    Unexplained,
    Untestable,
)

_MOST_NAMED = 4  # So that a message fits a few lines.


def summary(outcomes: Sequence[Accounted]) -> str:
    if not outcomes:
        return "no region changed"
    counts = Counter(it.account for it in outcomes).most_common()
    ways = ", ".join(f"{f'{count} ' if len(counts) > 1 else ''}{it.value}" for it, count in counts)
    return f"{len(outcomes)} region{'s' if len(outcomes) > 1 else ''} changed, accounted for {ways}"


def as_json(outcome: Accounted | Unexplained) -> dict[str, Any]:
    region = outcome.region
    named = {
        "tensors": [it.ours for it in region.cuts],
        "original": [it.op_type for it in region.parts[0].nodes],
        "candidate": [it.op_type for it in region.parts[1].nodes],
    }
    if not isinstance(outcome, Accounted):
        return {**named, "accounted_for_by": None}
    account = outcome.account.name.lower()
    return {**named, "accounted_for_by": account, "inputs_tried": outcome.inputs_tried}


def problem(outcome: Unexplained) -> str:
    region = _named(outcome.region)
    match outcome:
        case Differs(trial=trial, difference=difference):
            values = _listed([f"{name} {described(it)}" for name, it in trial.feed.items()])
            return f"{region} differs where {values or 'it runs'} ({difference.detail})"
        case Unexercised(goals=[goal, *_]):
            return f"in {region}, {_unmet(goal)}"
        case Presumed(discrepancy=it):
            return f"in {region}, the changed {it.kind} {it.name} of {it.node.op_type} never showed"
        case Untestable(why=why):
            return f"{region} cannot be tested alone: {why}"
    raise AssertionError(outcome)


def advice(outcome: Unexplained, space: ModelSpace) -> str:
    """The one thing to supply: a length where that is what it takes, and otherwise values."""
    flow = space.original.flow
    if size := _size_needed(outcome, space):
        symbol, length = size
        return (
            f"that takes a size {symbol} of about {length}; run it with --input-shape or --inputs, "
            f"or rule it out with --size {symbol}=1..{max(length - 2, 1)}"
        )
    names = [*outcome.region.inputs, *(it.ours for it in outcome.region.cuts)]
    if isinstance(outcome, Unexercised) and outcome.goals[-1].node.op_type == "If":
        names = outcome.goals[-1].tensors
    upstream = flow.upstream(names, by_value=True) or flow.upstream(names)
    declared = [it.name for it in space.declared]
    if not (inputs := [it for it in declared if it in upstream] or declared):
        return "the model has no input that could show more"
    values = f"pass values of input {_listed(inputs)} that reach it with --inputs"
    if isinstance(outcome, Untestable):
        return values
    return f"{values}, or rule them out with --input-range {inputs[0]}=LO..HI"


def _size_needed(outcome: Unexplained, space: ModelSpace) -> tuple[str, int] | None:
    if isinstance(outcome, Unexercised):
        return next((it.size_needed for it in outcome.goals if it.size_needed), None)
    usual = space.first.sizes if space.first else {}
    if isinstance(outcome, Differs) and outcome.trial.sizes != usual and outcome.trial.sizes:
        longest = max(outcome.trial.sizes.items(), key=lambda it: it[1] - usual[it[0]])
        return longest if longest[1] > usual[longest[0]] else None
    return None


def _unmet(goal: Goal) -> str:
    place = f"the {'original' if goal.runner.is_original else 'candidate'}'s {goal.node.op_type}"
    if isinstance(goal, Truths) and goal.node.op_type == "If":
        return f"the {'then' if True in goal.missing else 'else'} branch of {place} never ran"
    if isinstance(goal, Truths):
        return f"tensor {goal.tensor} was never {str(max(goal.missing)).lower()} in {place}"
    if isinstance(goal, Entries):
        key = ", ".join(map(repr, goal.operand_for([min(goal.missing)]).tolist()))
        return f"{place} never looked up {key} in its table"
    if isinstance(goal, Crossing):
        subject = "tensor" if not goal.is_of_a_length else "the length of tensor"
        level = f"tensor {goal.against}" if goal.against else f"{goal.level:.9g}"
        return f"{subject} {goal.tensor} never crossed {level} in {place}"
    return f"{place} never showed an effect on tensor {goal.tensor}"


def _named(region: Region) -> str:
    before, after = map(_operators, region.parts)
    tensors = _listed([it.ours for it in region.cuts])
    return f"the region that gives {tensors} ({before} became {after})"


def _operators(part: Part) -> str:
    return _listed([it.op_type for it in part.nodes]) or (
        "a constant" if part.constants else "nothing"
    )


def _listed(words: Sequence[str]) -> str:
    more = [f"{len(words) - _MOST_NAMED} more"] if len(words) > _MOST_NAMED else []
    return ", ".join([*words[:_MOST_NAMED], *more])


def described(value: Any) -> str:
    """Such as `holds -3 to 4`."""
    items = np.concatenate([np.zeros(0), *(it.ravel() for _, it in leaves(value))])
    if not items.size or items.dtype.hasobject:
        return f"holds {items[0]!r}" if items.size else "is empty"
    low, high = (f"{float(it):.6g}" for it in (items.min(), items.max()))
    return f"holds {low}" if low == high else f"holds {low} to {high}"
