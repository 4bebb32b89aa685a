"""Tells which of the changed parts no input exercised."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from onnx import NodeProto

from onnx_conformance.oracle.execution.arrays import identical
from onnx_conformance.oracle.execution.dataflow import reads_values
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.aiming.boundaries import Aim, Seen, Turn, offsets
from onnx_conformance.oracle.inputs.aiming.changes import ChangedNodes, Novelty
from onnx_conformance.oracle.inputs.feeds import Feeds
from onnx_conformance.oracle.inputs.rehearsal import Rehearser
from onnx_conformance.oracle.inputs.roles import COMPARISONS
from onnx_conformance.oracle.settings import Feed

_MOST_STEPS = 6000

Watched = tuple[Runner, str]


@dataclass
class Part:
    """Something changed, and the outcomes that it has yet to show."""

    description: str
    tensor: str
    inputs: list[str]
    """Those that decide whether it is exercised."""
    is_vital: bool
    """Whether the models cannot be called equal without it."""
    watched: list[Watched]
    outcomes_in: Callable[[dict[Runner, Seen]], Iterable[object]]
    missing: set[object] = field(default_factory=lambda: {True})
    is_measured: bool = False
    """Whether the watched tensors' shapes are enough."""


def unexercised(
    changes: ChangedNodes, aims: Sequence[Aim], feeds: Feeds, tried: Sequence[Feed]
) -> list[Part]:
    finder = _PartFinder(changes, feeds)
    parts = [*finder.weights(), *finder.branches(), *filter(None, map(finder.boundary, aims))]
    parts = [part for part in parts if part.inputs]
    steps = 0.0
    # The first input settles most, and the last ones were aimed at the rest.
    for feed in (*tried[:1], *tried[:0:-1]):
        due = [part for part in parts if part.missing and (part.is_vital or steps < _MOST_STEPS)]
        seen: dict[Runner, Seen] = defaultdict(dict)
        for runner in changes.runners:
            names = [(n, part.is_measured) for part in due for r, n in part.watched if r is runner]
            if names:
                watched, measured = ([n for n, it in names if it is kind] for kind in (False, True))
                rehearsal = Rehearser(runner, watched, measured).run(feed)
                seen[runner], steps = rehearsal.seen, steps + rehearsal.steps
        for part in due:
            part.missing.difference_update(part.outcomes_in(seen))
    return list({part.description: part for part in parts if part.missing}.values())


class _PartFinder:
    def __init__(self, changes: ChangedNodes, feeds: Feeds) -> None:
        self._changes = changes
        self._feeds = feeds

    def _inputs(self, runner: Runner, names: Iterable[str], by_size: bool = True) -> list[str]:
        """The inputs whose values, or else dynamic sizes, the tensors depend on."""
        names = list(names)
        by_value, at_all = runner.flow.upstream(names, reads_values), runner.flow.upstream(names)
        dynamic = filter(self._feeds.is_dynamic, self._feeds.roles) if by_size else ()
        return [it for it in self._feeds.roles if it in by_value] or [
            it for it in dynamic if it in at_all
        ]

    def _deciding(self, runner: Runner, node: NodeProto, operands: Iterable[str]) -> list[str]:
        """Nothing where the node is dead, or in a branch that no input can choose."""
        flow = runner.flow
        conditions = [self._inputs(runner, it.input) for it in flow.branches_around(node)]
        if not all(conditions) or flow.live.isdisjoint(node.output):
            return []
        return conditions[-1] if conditions else self._inputs(runner, operands)

    def _side(self, runner: Runner) -> str:
        return "original" if runner is self._changes.runners[0] else "candidate"

    def weights(self) -> Iterator[Part]:
        original, candidate = self._changes.runners
        for node, twin, operands in self._changes.reweighted:
            name = node.output[0]
            watched = [(original, name), (candidate, twin.output[0])]
            description = f"the changed weights behind tensor {name} never showed"
            inputs = self._deciding(original, node, node.input)
            shows = partial(_differ if operands == 1 else _ran, watched)
            yield Part(description, name, inputs, True, watched, shows)

    def branches(self) -> Iterator[Part]:
        for runner, node, branch in self._changes.new_branches():
            name, condition = node.output[0], node.input[0]
            arm = branch.name.replace("_", " ")
            yield Part(
                f"the changed {arm} of the {self._side(runner)}'s If {name} never ran",
                name,
                self._deciding(runner, node, node.input) and self._inputs(runner, node.input),
                bool(self._inputs(runner, node.input, by_size=False)),
                [(runner, condition)],
                partial(_truths, (runner, condition)),
                {branch.name == "then_branch"},
            )

    def boundary(self, aim: Aim) -> Part | None:
        boundary, node, runner = aim.boundary, aim.node, aim.runner
        if aim.change is not Novelty.ALTERED or not boundary.is_reported or not aim.is_new:
            return None
        tensors = list(filter(None, (boundary.tensor, boundary.against)))
        level = f"tensor {boundary.against}" if boundary.against else _shown(boundary.level)
        subject = "the length of " if boundary.turn is Turn.LENGTH else ""
        verb = "was" if boundary.turn is Turn.POINT or node.op_type == "Equal" else "crossed"
        part = Part(
            f"{subject}tensor {boundary.tensor} never {verb} {level} "
            f"in the {self._side(runner)}'s {node.op_type}",
            node.output[0],
            self._deciding(runner, node, tensors),
            aim.is_out_of_reach,
            [(runner, name) for name in tensors],
            partial(_sides, aim),
            {0} if verb == "was" else {-1, 1},
            boundary.turn is Turn.LENGTH,
        )
        if node.op_type in COMPARISONS and verb == "crossed":  # A tie falls on one of the sides.
            part.watched, part.missing = [(runner, node.output[0])], {True, False}
            part.outcomes_in = partial(_truths, part.watched[0])
        return part


def _shown(level: object) -> str:
    return f"{level:.7g}" if isinstance(level, float) else repr(level)


def _differ(twins: list[Watched], seen: dict[Runner, Seen]) -> list[bool]:
    old, new = (seen[runner].get(name, ()) for runner, name in twins)
    return [len(old) != len(new) or not all(map(identical, old, new))]


def _ran(twins: list[Watched], seen: dict[Runner, Seen]) -> list[bool]:
    return [bool(seen[runner].get(name)) for runner, name in twins]


def _truths(watched: Watched, seen: dict[Runner, Seen]) -> set[bool]:
    values = [it for it in seen[watched[0]].get(watched[1], ()) if it.size]
    return {bool(truth) for it in values for truth in (it.any(), it.all())}


def _sides(aim: Aim, seen: dict[Runner, Seen]) -> set[int]:
    values, level = offsets(aim.boundary, seen[aim.runner]), aim.boundary.level
    if values.dtype.hasobject or isinstance(level, str):
        return {0} if level in values.tolist() else set()
    at = np.isnan(values) if level != level else values == level
    return {side for side, it in ((-1, values < level), (0, at), (1, values > level)) if it.any()}
