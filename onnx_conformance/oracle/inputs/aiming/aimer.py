"""Chooses the inputs that exercise what two models do differently."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import Array, all_finite, holds_floats
from onnx_conformance.oracle.execution.dataflow import reads_values
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.aiming.boundaries import OPERATORS, Aim, Turn, aims_of
from onnx_conformance.oracle.inputs.aiming.changes import ChangedNodes
from onnx_conformance.oracle.inputs.aiming.features import targets_for
from onnx_conformance.oracle.inputs.aiming.knobs import LONG_AXIS, Fill, Knob, Size
from onnx_conformance.oracle.inputs.aiming.steering import Base, Steering
from onnx_conformance.oracle.inputs.aiming.switches import switch_targets
from onnx_conformance.oracle.inputs.aiming.trees import TREES, telling_rows
from onnx_conformance.oracle.inputs.aiming.whole_tensors import whole_tensor_plans
from onnx_conformance.oracle.inputs.feeds import rng
from onnx_conformance.oracle.inputs.roles import COMPARISONS, Kind
from onnx_conformance.oracle.inputs.sizes import resized
from onnx_conformance.oracle.inputs.trials import Trial, TrialPlan, Trials
from onnx_conformance.oracle.inputs.values import Style
from onnx_conformance.oracle.settings import Settings

_MOST_TRIALS, _LEAST_TRIALS = 256, 24
_MOST_WORK = 12_000  # In nodes run, since weighing a difference takes time for each.
_ELEMENTS_PER_NODE = 3000
_SHARE_FOR_THE_UNCHANGED = 0.25
_MOST_COSTLY_TRIALS = 12
_MOST_STEPS = 3000
_MOST_BASES = 24
_FARTHEST = 2**14
_MIXTURES = 2
_MIXTURES_FOR_LOGIC = 64
_BRANCH_STYLES = (Style.UNIT, Style.LARGE, Style.TIES)
_LOGIC = frozenset({"And", "If", "Mul", "Or", "Where", "Xor"})
_FREE = (Kind.DATA, Kind.DIVISOR)
_POSITIONS = (Kind.INDEX, Kind.LENGTH, Kind.COUNT)


class Aimer:
    """Iterates over further accepted inputs, once `trials` has given its own."""

    def __init__(
        self, original: Runner, candidate: Runner, trials: Trials, settings: Settings
    ) -> None:
        self._runners = (original, candidate)
        self._operators = original.flow.operators | candidate.flow.operators
        self._trials = trials
        self._settings = settings
        self._bases: list[Base] = []
        self._tried: set[tuple[Any, ...]] = set()
        self._marks: dict[str, dict[str, Any]] = defaultdict(dict)
        self._tries = self._most_tries = 0

    @cached_property
    def changes(self) -> ChangedNodes:
        return ChangedNodes(*self._runners)

    @cached_property
    def aims(self) -> list[Aim]:
        return aims_of(self.changes, self._settings.locate) if self._operators & OPERATORS else []

    @cached_property
    def _steering(self) -> Steering:
        most_steps = _MOST_STEPS + 4 * len(self._runners[0].flow.nodes)
        return Steering(self._trials, self.changes, most_steps)

    @cached_property
    def _conditions(self) -> set[str]:
        """The tensors, of either model, on which the choice of a branch depends."""
        flows = [runner.flow for runner in self._runners if "If" in runner.flow.operators]
        tests = [(flow, n.input[0]) for flow in flows for n in flow.nodes if n.op_type == "If"]
        return {it for flow, name in tests for it in flow.upstream([name], reads_values)}

    def __iter__(self) -> Iterator[Trial]:
        typical, first = self._trials.typical, self._trials.first
        is_same = self._settings.session is None and Runner.same_as(*self._runners)
        if typical is None or first is None or is_same:
            return
        self._bases = [(typical, first)]
        elements = sum(getattr(value, "size", 1) for value in first.values())
        work = (1 + len(self._runners[0].flow.nodes)) * (1 + elements / _ELEMENTS_PER_NODE)
        affordable = max(int(_MOST_WORK / work), _LEAST_TRIALS)
        self._most_tries = _MOST_COSTLY_TRIALS if self._trials.is_costly else affordable
        yield from self._switches()
        yield from self._whole_tensors()
        if self._operators & TREES:
            yield from self._attempts(self._leaves())
        # The way into a branch must be known before what lies inside it can be aimed at.
        for aim in sorted(self.aims, key=lambda aim: not self._opens_branch(aim)):
            is_wanted = aim.is_changed or self._opens_branch(aim) or self._has_spare_tries
            if is_wanted and self._has_tries:
                yield from self._at(aim)
        attempts = map(self._trials.attempt, self._mixtures())
        yield from (found[1] for found in attempts if found)

    @property
    def _has_tries(self) -> bool:
        return self._tries < min(self._most_tries, _MOST_TRIALS)

    @property
    def _has_spare_tries(self) -> bool:
        is_early = self._tries < _SHARE_FOR_THE_UNCHANGED * self._most_tries
        return is_early and not self._trials.is_costly

    def _opens_branch(self, aim: Aim) -> bool:
        return aim.node.output[0] in self._conditions

    def _attempts(
        self, targets: Iterable[TrialPlan], opens_branch: bool = False
    ) -> Iterator[Trial]:
        styles = _BRANCH_STYLES if opens_branch and not self._trials.is_costly else [Style.UNIT]
        for target in targets:
            for style in styles[: 1 if self._settings.has_tolerance else None]:
                if not self._has_tries:
                    return
                if (found := self._trials.attempt(replace(target, style=style))) is None:
                    break
                target, trial = found
                self._tries += 1
                if opens_branch and style is Style.UNIT and len(self._bases) < _MOST_BASES:
                    self._bases.append((target, trial.feed))
                yield trial

    def _switches(self) -> Iterator[Trial]:
        (target, feed), feeds = self._bases[0], self._trials.feeds
        booleans = {
            name: values
            for name, values in feed.items()
            if name not in feeds.supplied
            and getattr(values, "dtype", None) == np.bool_
            and (values.size == 1 or self._takes_switches(name))
        }
        opens_branch = bool(booleans) and not self._conditions.isdisjoint(booleans)
        if len(booleans) > 1 or opens_branch or self._settings.locate:
            yield from self._attempts(switch_targets(target, booleans), opens_branch)

    def _whole_tensors(self) -> Iterator[Trial]:
        """Where the original has no number for such an input, it lies outside its domain."""
        (base, feed), feeds = self._bases[0], self._trials.feeds
        floats = [
            name
            for name, role in feeds.roles.items()
            if name not in feeds.supplied and role.kind in _FREE and holds_floats(feed[name])
        ]
        plans = whole_tensor_plans(base, self.changes, floats)
        few = islice(plans, 2 if self._trials.is_costly else None)
        return (it for it in self._attempts(few) if all_finite(it.expected))

    def _takes_switches(self, name: str) -> bool:
        is_mask = self._trials.feeds.roles[name].kind is Kind.MASK
        return self._settings.locate and not self._trials.is_costly and not is_mask

    def _leaves(self) -> Iterator[TrialPlan]:
        forests = [[n for n in it.flow.nodes if n.op_type in TREES] for it in self._runners]
        for runner, ours, theirs in zip(self._runners, forests, forests[::-1], strict=True):
            for node in ours:
                rows, base = telling_rows(node, theirs), self._bases[0]
                yield from targets_for(
                    rows, runner, node.input[0], base, self._trials, self._steering
                )

    def _at(self, aim: Aim) -> Iterator[Trial]:
        steering, opens_branch = self._steering, self._opens_branch(aim)
        if (base := steering.base_for(aim, self._bases)) is None:
            return
        carriers = steering.carriers(aim, base[1])
        found: list[tuple[Knob, Any]] = [(knob, aim.boundary.level) for knob in carriers]
        needs_tie = aim.is_changed and aim.boundary.turn in (Turn.STEP, Turn.POINT)
        skips_search = not needs_tie and steering.is_straddled(aim, base, carriers)
        was_long = False
        for knob, root in chain(found, () if skips_search else steering.roots(aim, base, carriers)):
            settings = self._settings_around(knob, root, aim)
            if isinstance(knob, Size) and root > LONG_AXIS:  # One long axis is enough for the tie.
                settings, was_long = settings[: 1 if was_long else None], True
            if isinstance(knob, Fill) and knob.role.kind not in _POSITIONS[1:]:
                self._marks[knob.name].update({repr(it): it for it in settings})
                if knob in carriers and not (
                    aim.is_changed or opens_branch or self._settings.locate
                ):
                    continue  # The mixtures are enough.
            refused = self._trials.too_large
            targets = (it for setting in settings for it in self._turned(knob, base, setting))
            yield from self._attempts(targets, opens_branch)
            aim.is_out_of_reach |= self._trials.too_large > refused

    def _settings_around(self, knob: Knob, root: Any, aim: Aim) -> list[Any]:
        turn = aim.boundary.turn
        if self._settings.has_tolerance and not knob.is_whole and turn is not Turn.POINT:
            return []  # A tolerance presumes a scale, and allows a threshold to move a little.
        if isinstance(knob, Size) and turn is Turn.POINT:
            turn = Turn.STEP  # Positions that pass a row take it in, as a rule.
        return knob.around(root, turn)[: 2 if self._trials.is_costly else None]

    def _turned(self, knob: Knob, base: Base, setting: Any) -> Iterator[TrialPlan]:
        if (key := (id(base[1]), type(knob), knob.name, repr(setting))) in self._tried:
            return
        self._tried.add(key)
        yield (target := knob.turned(base[0], setting))
        if not isinstance(knob, Fill) or not isinstance(setting, int) or abs(setting) > _FARTHEST:
            return
        if knob.role.kind in _POSITIONS or (
            self._settings.locate and knob.name not in self._conditions
        ):
            # A position tells only on an axis that is long enough to have it.
            for symbol in self._trials.feeds.planner.long_axes(knob.role.bounds):
                if target.sizes.get(symbol, np.inf) <= abs(setting):
                    yield replace(target, sizes=resized(target.sizes, symbol, abs(setting) + 2))

    def _mixtures(self) -> Iterator[TrialPlan]:
        """The settings that were found, side by side and at random, as a conjunction needs them."""
        marks = {name: list(found.values()) for name, found in self._marks.items() if found}
        tests = {id(aim.node) for aim in self.aims if aim.node.op_type in COMPARISONS}
        has_logic = self._settings.locate and len(tests) > 1 and self._operators & _LOGIC
        for turn in range((_MIXTURES_FOR_LOGIC if has_logic else _MIXTURES) if marks else 0):
            if turn >= _MIXTURES and not self._has_spare_tries:
                return
            self._tries += 1
            share = (0.4, 1.0, 0.9)[turn % 3]
            edits = {name: partial(_sprinkled, it, share) for name, it in marks.items()}
            yield replace(self._bases[0][0], edits=edits)


def _sprinkled(marks: list[Any], share: float, values: Array) -> Array:
    chosen = np.array(marks, values.dtype)[rng.randint(len(marks), size=values.shape)]
    return np.asarray(
        np.where(rng.random_sample(values.shape) < share, chosen, values), values.dtype
    )
