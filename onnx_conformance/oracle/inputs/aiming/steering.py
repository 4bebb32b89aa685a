"""Finds the knobs that lead to a boundary, and the settings at which they reach it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from onnx import NodeProto

from onnx_conformance.oracle.execution.arrays import is_float
from onnx_conformance.oracle.execution.dataflow import moves_values, reads_values
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.aiming.boundaries import Aim, Turn, offsets
from onnx_conformance.oracle.inputs.aiming.changes import ChangedNodes
from onnx_conformance.oracle.inputs.aiming.knobs import Edit, Fill, Gain, Knob, Leading, Size
from onnx_conformance.oracle.inputs.aiming.roots import RootFinder
from onnx_conformance.oracle.inputs.rehearsal import Rehearser
from onnx_conformance.oracle.inputs.roles import EXTREMES, Kind
from onnx_conformance.oracle.inputs.trials import TrialPlan, Trials
from onnx_conformance.oracle.settings import Feed

Base = tuple[TrialPlan, Feed]
"""An accepted input from which a search starts."""
Span = tuple[float, float]

# Other kinds have rules that onnxruntime does not enforce, such as axes that may not repeat.
_FREE_KINDS = (Kind.DATA, Kind.INDEX, Kind.LENGTH, Kind.COUNT, Kind.PADS, Kind.DIVISOR)
_PRODUCTS = frozenset({"Conv", "ConvInteger", "Einsum", "Gemm", "MatMul", "MatMulInteger"})
_MEASURES = frozenset({"CumSum", "NonZero", "ReduceSum", "Shape", "Size"})
_UNDEFINED_ON_NAN = EXTREMES | {
    *("ArgMax", "ArgMin", "GlobalMaxPool", "Hardmax", "MaxPool", "QuantizeLinear", "ReduceMax"),
    *("ReduceMin", "Relu", "Sign", "Softmax", "TopK"),
}
_REPLACE_NAN = frozenset({"Imputer", "IsNaN", "Shape", "Size", "Where"})
_MOST_KNOBS = 4


class Steering:
    def __init__(self, trials: Trials, changes: ChangedNodes, most_steps: float) -> None:
        self._trials = trials
        self._changes = changes
        self._steps_left = most_steps
        self._rehearsers: dict[tuple[Any, ...], Rehearser] = {}
        self._spans: dict[tuple[Any, ...], Span | None] = {}

    def base_for(self, aim: Aim, bases: Sequence[Base]) -> Base | None:
        """The first input on which the node runs at all."""
        if not aim.runner.flow.branches_around(aim.node):
            return bases[0]
        return next((base for base in bases if self._runs(aim, base[1])), None)

    def is_straddled(self, aim: Aim, base: Base, known: Sequence[Edit]) -> bool:
        """Whether no search is needed, since this input has elements on both sides."""
        if isinstance(aim.boundary.level, str) or not self._knobs(aim, base, known):
            return True
        span = self._span(aim, base)
        return span is not None and span[0] < aim.boundary.level < span[1]

    def carriers(self, aim: Aim, feed: Feed) -> list[Edit]:
        """The knobs whose setting arrives at the boundary as it is."""
        boundary, flow = aim.boundary, aim.runner.flow
        if boundary.against or boundary.turn is Turn.LENGTH:
            return []
        is_special = isinstance(boundary.level, str) or not np.isfinite(float(boundary.level))
        names = flow.upstream([boundary.tensor], reads_values if is_special else _keeps_value)
        knobs = [it for it in self._edits(names, feed) if isinstance(it, Fill)]
        if boundary.level != boundary.level:
            is_tested = aim.runner is self._changes.runners[0]
            return [it for it in knobs if is_tested and self._takes_nan(it.name)]
        return list(knobs)

    def roots(self, aim: Aim, base: Base, known: Sequence[Edit]) -> Iterator[tuple[Knob, float]]:
        """The settings of other knobs at which the boundary is reached."""
        level = aim.boundary.level
        if isinstance(level, str):
            return
        knobs = self._knobs(aim, base, known)
        if not np.isfinite(float(level)):  # Finite inputs make NaN and infinity out of zeros.
            yield from ((it, 0) for it in (*known, *knobs) if isinstance(it, Fill | Leading))
            return
        for knob in knobs:
            found = self._roots_of(knob, aim, base)
            if not found and isinstance(knob, Fill) and not knob.is_whole:
                knob = Gain(knob.name, 0, knob.high, is_whole=False)
                found = self._roots_of(knob, aim, base)
            yield from ((knob, root) for root in found)

    def _roots_of(self, knob: Knob, aim: Aim, base: Base) -> list[float]:
        """Both where the lowest element meets the level, and where the highest does."""
        finders = (
            RootFinder(partial(self._margin, aim, base, knob, end), knob.is_whole) for end in (0, 1)
        )
        roots = (it.root(*search) for it in finders for search in knob.searches(base[0]))
        return list({f"{root:.5g}": root for root in roots if root is not None}.values())

    def _knobs(self, aim: Aim, base: Base, known: Sequence[Edit]) -> list[Knob]:
        flow, planner = aim.runner.flow, self._trials.feeds.planner
        tensors = (aim.boundary.tensor, aim.boundary.against)
        names = set() if aim.boundary.turn is Turn.LENGTH else flow.upstream(tensors, _feeds_values)
        edits = self._edits(names, base[1])
        is_data = not all(edit.is_whole for edit in edits)
        edits = [it for it in edits if it not in known][:_MOST_KNOBS]
        operators = {flow.producers[name].op_type for name in names if name in flow.producers}
        if is_data or operators & _PRODUCTS or (names and not operators & _MEASURES):
            return list(edits)  # Sizes only stir such values.
        symbols = planner.symbols_of(flow.upstream(tensors))[:_MOST_KNOBS]
        # A candidate that newly tests a size answers for an empty axis too.
        tests_size = aim.is_new and aim.runner is self._changes.runners[1]
        sizes = [
            Size.of(it, tests_size or it in planner.caches, self._trials.dispensable)
            for it in symbols
            if it in base[0].sizes
        ]
        return [*edits, *sorted(sizes, key=lambda size: size.name not in planner.caches)]

    def _edits(self, names: set[str], feed: Feed) -> list[Edit]:
        feeds = self._trials.feeds
        edits: list[Edit] = []
        for name, role in feeds.roles.items():
            values = feed[name]
            if name not in names or name in feeds.supplied or not isinstance(values, np.ndarray):
                continue
            if values.dtype == np.bool_ or role.kind is Kind.MASK:
                edits.append(Leading(name, 0, values.size))
            elif role.kind in _FREE_KINDS and (values.itemsize > 1 or not is_float(values.dtype)):
                edits.append(Fill.of(name, values, role))
        return edits

    def _takes_nan(self, name: str) -> bool:
        """Not where it would reach a changed node that the specification leaves free on NaN."""
        original = self._changes.runners[0]
        return not any(
            node.op_type in _UNDEFINED_ON_NAN and self._changes.is_altered(original, node)
            for node, _ in original.flow.reach(name, _passes_nan)
        )

    def _margin(self, aim: Aim, base: Base, knob: Knob, end: int, setting: float) -> float | None:
        span = self._span(aim, base, knob, setting)
        return None if span is None else span[end] - aim.boundary.level

    def _span(
        self, aim: Aim, base: Base, knob: Knob | None = None, setting: float = 0
    ) -> Span | None:
        """The lowest and highest value that meet the boundary. Its tensor's levels share it."""
        boundary = aim.boundary
        place = (aim.runner, boundary.tensor, boundary.against, boundary.turn, boundary.axis)
        key = (*place, id(base[1]), type(knob), knob and knob.name, setting)
        if key not in self._spans:
            values = offsets(boundary, self._watch(aim, self._turned(base, knob, setting)))
            numbers = values[:0] if values.dtype.hasobject else values[~np.isnan(values)]
            span = (float(np.min(numbers)), float(np.max(numbers))) if len(numbers) else None
            self._spans[key] = span
        return self._spans[key]

    def _turned(self, base: Base, knob: Knob | None, setting: float) -> Feed | None:
        target, feed = base
        if knob is None or self._steps_left <= 0:
            return feed
        if not knob.allows(setting):
            return None
        if isinstance(knob, Edit):
            return {**feed, knob.name: knob.edited(feed[knob.name], setting)}
        return self._trials.feed(knob.turned(target, setting))

    def _runs(self, aim: Aim, feed: Feed) -> bool:
        return bool(self.watch(aim.runner, aim.node.output[:1], feed))

    def _watch(self, aim: Aim, feed: Feed | None) -> dict[str, list[Any]]:
        boundary = aim.boundary
        tensors = (boundary.tensor, boundary.against)
        return self.watch(aim.runner, tensors, feed, shapes_only=boundary.turn is Turn.LENGTH)

    def watch(
        self, runner: Runner, tensors: Sequence[str], feed: Feed | None, shapes_only: bool = False
    ) -> dict[str, list[Any]]:
        """Nothing is seen once the work that was allowed is done."""
        if feed is None or self._steps_left <= 0:
            return {}
        key = (runner, *tensors, shapes_only)
        if key not in self._rehearsers:
            names = list(filter(None, tensors))
            watched, measured = ((), names) if shapes_only else (names, ())
            self._rehearsers[key] = Rehearser(runner, watched, measured)
        rehearsal = self._rehearsers[key].run(feed, self._trials.most_bytes)
        self._steps_left -= rehearsal.steps
        return rehearsal.seen


def _keeps_value(node: NodeProto, position: int) -> bool:
    return moves_values(node, position) and node.op_type != "DequantizeLinear"


def _feeds_values(node: NodeProto, position: int) -> bool:
    return reads_values(node, position) and (node.op_type, position) != ("Reshape", 1)


def _passes_nan(node: NodeProto, _position: int) -> bool:
    return node.op_type not in _REPLACE_NAN
