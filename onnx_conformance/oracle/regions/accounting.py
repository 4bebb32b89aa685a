"""Accounts for each difference between two models, or says which one stands in the way."""

from collections.abc import Hashable
from dataclasses import replace

from onnx_conformance.oracle.budget import Effort
from onnx_conformance.oracle.inputs.goals import Goal
from onnx_conformance.oracle.regions.cutting import regions_of
from onnx_conformance.oracle.regions.matching import Matching
from onnx_conformance.oracle.regions.outcomes import (
    Account,
    Accounted,
    Differs,
    Outcome,
    Unexercised,
    Unexplained,
    Untestable,
    Witness,
)
from onnx_conformance.oracle.regions.proposals import FEW_NODES
from onnx_conformance.oracle.regions.testing import Tester
from onnx_conformance.oracle.regions.whole import WholeModels

_MOST_ROUNDS = 5  # Each grows a region forward to its next cut points.
_FEW_NODES_TO_RUN = 64  # Up to here, matching by structure is cheaper than a run for examples.
_MOST_SEARCHES = 4  # Each may take seconds, and one witness is enough.


def account_for_changes(whole: WholeModels) -> Witness | list[Accounted | Unexplained]:
    outcomes = _tested_regions(whole)
    if isinstance(outcomes, Witness):
        return outcomes
    failed_searches = 0
    # A region that had to grow did differ, so a witness is looked for there too, after the others.
    for at, outcome in sorted(enumerate(outcomes), key=lambda it: isinstance(it[1], Accounted)):
        suspect = outcome.suspect if isinstance(outcome, Accounted) else outcome
        if suspect is None or failed_searches == _MOST_SEARCHES:
            continue
        effort = Effort.REGION if isinstance(outcome, Accounted) else Effort.WITNESS
        if isinstance(left := whole.search_around(suspect, effort), Witness):
            return left
        if isinstance(outcome, Unexercised) and _are_met(outcome.goals, left):
            outcomes[at] = Accounted(outcome.region, Account.WHOLE_INPUTS)
        else:
            failed_searches += 1
    return outcomes


def _tested_regions(whole: WholeModels) -> Witness | list[Accounted | Unexplained]:
    """A region that differs may have ended too soon: its cut points are refuted, so it grows."""
    tester = Tester(whole)
    refuted: set[str] = set()
    known: dict[Hashable, Outcome] = {}
    suspects: list[Differs | Untestable] = []
    for turn in range(_MOST_ROUNDS):
        matching = _matching(whole, refuted, is_first=not turn)
        regions, outcomes = list(regions_of(matching)), []
        tester.around.names.update(name for it in regions for name in it.inputs)
        for region in regions:
            key = (*region.cuts, *region.inputs)
            if key not in known:
                known[key] = tester.outcome(region, len(regions) > 1, suspects)
            if isinstance(outcome := known[key], Witness):
                return outcome
            outcomes.append(outcome)
        failed = [it for it in outcomes if isinstance(it, Differs | Untestable)]
        suspects += failed
        # Growing is slow at such sizes, and a search may find a smaller one that shows it.
        large = next((it for it in failed if isinstance(it, Differs) and it.is_too_large), None)
        if large and not turn:
            found = whole.search_around(large, Effort.WITNESS)
            if isinstance(found, Witness):
                return found
        names = {cut.refutable_by for it in failed for cut in it.region.cuts} - {"", *refuted}
        if not names and (turn or all(isinstance(it, Accounted) for it in outcomes)):
            break
        refuted |= names
    return [_told_by_its_first_suspect(it, suspects) for it in outcomes]


def _matching(whole: WholeModels, refuted: set[str], is_first: bool) -> Matching:
    """A small change in a small model is matched by structure alone."""
    original, candidate = whole.comparison.original, whole.comparison.candidate
    if is_first and len(original.flow.nodes) <= _FEW_NODES_TO_RUN:
        matching = Matching(original, candidate, None)
        if matching.changed_nodes <= FEW_NODES:
            return matching
    return Matching(original, candidate, whole.examples, refuted)


def _told_by_its_first_suspect(
    outcome: Accounted | Unexplained, suspects: list[Differs | Untestable]
) -> Accounted | Unexplained:
    """The smallest region says best what differs."""
    tensors = outcome.region.tensors if suspects else set()
    inside = (
        it
        for it in suspects
        if any(cut.ours in tensors or cut.refutable_by in tensors for cut in it.region.cuts)
    )
    if (first := next(inside, None)) is None:
        return outcome
    if isinstance(outcome, Accounted):
        return replace(outcome, account=Account.GROWN_FORWARD, suspect=first)
    return first if isinstance(first, Differs) else outcome


def _are_met(goals: list[Goal], left: list[Goal]) -> bool:
    def key(goal: Goal) -> Hashable:
        return type(goal), goal.runner.is_original, goal.node.op_type, getattr(goal, "level", None)

    return set(map(key, left)).isdisjoint(map(key, goals))
