"""Walks the candidate's run, and holds each layer against the original's on the same operands.

A tensor that agrees with one of the original's, by name or else by place, becomes an anchor. The
next layer of both models starts from the anchors' values, so that no error piles up. A tensor that
disagrees is only a suspect: its name may be reused, or a later step may make up for it.
"""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Collection
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from onnx_conformance.oracle.execution.arrays import Array, distance, holds_floats, identical
from onnx_conformance.oracle.execution.crashes import may_fail
from onnx_conformance.oracle.execution.interpreter import Trace, TracedTensor
from onnx_conformance.oracle.lossy.formats import (
    Grid,
    grid_of_result,
    is_narrow_float,
    is_narrow_integer,
    is_quantized_operator,
)
from onnx_conformance.oracle.lossy.layer import Layer
from onnx_conformance.oracle.lossy.noise import predicted_variance
from onnx_conformance.oracle.lossy.stretches import Given, Stretch, TraceIndex
from onnx_conformance.oracle.lossy.weights import WeightMatcher
from onnx_conformance.oracle.tolerance.rounding import rounds

Compare = Callable[[TracedTensor, Given], Layer | None]
_LONGEST_STRETCH = 80
_SHORT_STRETCH = 16
_NEAREST, _CLOSEST = 16, 2
_LEAST_EXPLAINED = 0.2  # Of a later error, the share by which a suspect must account for it.


class _Anchor(NamedTuple):
    ours: list[TracedTensor]
    """The original's tensors that it stands for."""
    value: Any
    order: int
    is_tentative: bool = False
    """Found by place, behind other operators: noise may hide a step that is still to come."""


class LayerWalk:
    def __init__(self, before: Trace, after: Trace, known_weights: dict[Any, Any]) -> None:
        self.layers: list[Layer] = []
        self._ours, self._theirs = TraceIndex(before), TraceIndex(after)
        self._weights = WeightMatcher(self._theirs, known_weights)
        self._grids: dict[TracedTensor, Grid] = {}
        self._suspects: dict[TracedTensor, Layer] = {}
        self._idle: dict[TracedTensor, Layer] = {}
        """Anchors that did nothing where their namesakes did something, as without a bias."""
        self._computed = _computed_constants(after)
        by_name = defaultdict(list)
        for tensor in reversed([*before.inputs, *self._ours.producers]):
            by_name[tensor.name].append(tensor)
        # A name in a loop comes once for each turn.
        named = (it for it in (*after.inputs, *self._theirs.producers) if by_name[it.name])
        self._twins = {it: by_name[it.name].pop() for it in named}
        self._anchors = {it: _Anchor([self._twins[it]], it.value, 0) for it in after.inputs}
        self._latest = {self._twins[it]: it.value for it in after.inputs}

    def first_wrong(self) -> Layer | None:
        outputs = dict(zip(self._theirs.trace.outputs, self._ours.trace.outputs, strict=True))
        for step in self._theirs.trace.steps:
            if step.operation.is_steady:
                continue
            grid = grid_of_result(step)
            if grid is None and is_narrow_integer(step.outputs[0].value) and step.inputs:
                grid = self._grids.get(step.inputs[0])  # It only moves the integers.
            if grid is not None:
                self._grids[step.outputs[0]] = grid
            for tensor in step.outputs:
                if wrong := self._visit(tensor):
                    return wrong
        return next(filter(None, (self._check_output(*it) for it in outputs.items())), None)

    def _stretch_to(self, tensor: TracedTensor, past: Collection[TracedTensor] = ()) -> Stretch:
        """Where a layer reads one tensor both plain and rounded, the rounding is part of it."""
        passed = set(past)

        def is_start(it: TracedTensor) -> bool:
            step = self._theirs.producers.get(it)
            if step and step.operation.op_type == "DynamicQuantizeLinear":
                it = step.outputs[0]  # Its scale and zero point go with its integers.
            is_constant = it.is_steady and it not in self._computed
            return is_constant or (it in self._anchors and it not in passed)

        while True:
            stretch = self._theirs.stretch_to(tensor, is_start)
            starts = (it for it in stretch.starts if it in self._anchors)
            first: dict[TracedTensor, Any] = {}
            later = {
                it
                for it in sorted(starts, key=lambda it: self._anchors[it].order)
                for anchor in [self._anchors[it]]
                if not identical(first.setdefault(anchor.ours[0], anchor.value), anchor.value)
            }
            if later <= passed:
                return stretch
            passed |= later

    def _sources(self, stretch: Stretch) -> dict[TracedTensor, Any]:
        anchors = (self._anchors[it] for it in stretch.starts if it in self._anchors)
        return {ours: anchor.value for anchor in anchors for ours in anchor.ours}

    def _visit(self, tensor: TracedTensor) -> Layer | None:
        stretch = self._stretch_to(tensor)
        suspect = self._first_suspect(stretch)
        if len(stretch.steps) > _LONGEST_STRETCH:
            return suspect
        is_layer = bool(stretch.steps) and isinstance(tensor.value, np.ndarray)
        if not is_layer or self._is_accumulator(stretch):
            return None
        layers = self._partners(stretch)
        tentative = [
            it for it in stretch.starts if it in self._anchors and self._anchors[it].is_tentative
        ]
        if tentative and all(it.is_too_noisy for it in layers[:1]):
            longer = self._stretch_to(tensor, past=tentative)
            others = self._partners(longer)
            if others and not others[0].is_wrong:
                stretch, layers = longer, others
        best = layers[0] if layers else None
        named = next((it for it in layers if it.ours is self._twins.get(tensor)), None)
        if best is None:
            return None
        if best.is_too_noisy:
            if named or best.is_related:
                idle = (self._idle[it] for it in stretch.starts if it in self._idle)
                self._suspects[tensor] = next(idle, named or best)
            return None
        if best.weights.problem:
            return best
        if suspect is not None and _persists(
            suspect, best, self._sources(stretch), self._comparer(stretch)
        ):
            return suspect
        if named and named.is_too_noisy and not best.our_operators:
            self._idle[tensor] = named
        # The original may compute one value twice, and either may be the one that is read.
        alike = [best.ours, *(it.ours for it in layers if identical(it.expected, best.expected))]
        value = best.actual.astype(best.expected.dtype)
        self._anchors[tensor] = _Anchor(
            alike, value, len(self._anchors), best is not named and best.unlike > 0
        )
        self._latest |= dict.fromkeys(alike, value)
        self.layers.append(best)
        return None

    def _partners(self, stretch: Stretch) -> list[Layer]:
        """The namesake where it agrees, and otherwise all that lie near, the likeliest first."""
        sources, compare = self._sources(stretch), self._comparer(stretch)
        twin = self._twins.get(stretch.result)
        named = compare(twin, sources) if twin else None
        if named is not None and not named.is_wrong:
            return [named]
        most = len(sources) + _NEAREST + 2 * len(stretch.steps)
        near = [it for it in islice(self._ours.reached_from(sources), most) if it is not twin]
        if len(stretch.steps) > _SHORT_STRETCH:
            near = self._closest_in_whole_runs(near, stretch.result)
        return sorted(filter(None, [named, *(compare(it, sources) for it in near)]), key=Layer.rank)

    def _closest_in_whole_runs(
        self, near: list[TracedTensor], theirs: TracedTensor
    ) -> list[TracedTensor]:
        """Behind a suspect, running a long stretch for each neighbour would take cubic time."""
        grid = self._grids.get(theirs)
        actual = theirs.value if grid is None else grid.real(theirs.value)
        alike = (it for it in near if getattr(it.value, "shape", None) == actual.shape)
        return sorted(alike, key=lambda it: distance(it.value, actual).sum())[:_CLOSEST]

    def _is_accumulator(self, stretch: Stretch) -> bool:
        """A sum of integer products, as a float but not yet scaled."""
        last = stretch.steps[-1]
        if last.operation.op_type != "Cast" or last.inputs[0] in self._anchors:
            return False
        return any(it.operation.op_type.endswith("Integer") for it in stretch.steps) and (
            getattr(last.inputs[0].value, "dtype", None) == np.int32
        )

    def _first_suspect(self, stretch: Stretch) -> Layer | None:
        tensors = (it for step in stretch.steps for it in step.outputs)
        return next((self._suspects[it] for it in tensors if it in self._suspects), None)

    def _check_output(self, theirs: TracedTensor, ours: TracedTensor) -> Layer | None:
        """Whatever else it agrees with, an output must agree with the original's output."""
        if theirs in self._anchors and ours in self._anchors[theirs].ours:
            return None
        stretch = self._stretch_to(theirs)
        layer = self._comparer(stretch)(ours, self._sources(stretch))
        if layer is None:
            raise Unpaired(theirs.name)
        if not layer.is_wrong:
            return None
        return self._first_suspect(stretch) or layer

    def _comparer(self, stretch: Stretch) -> Compare:
        """Holds one tensor of the candidate against any of the original's."""
        variance = cache(partial(predicted_variance, stretch, weights=self._weights))
        return partial(self._layer, stretch, variance)

    def _layer(
        self, stretch: Stretch, variance: Callable[..., Array], ours: TracedTensor, sources: Given
    ) -> Layer | None:
        """None where the two cannot stand for the same values."""
        actual = stretch.result.value
        if not isinstance(ours.value, np.ndarray) or ours.value.shape != actual.shape:
            return None
        grid = self._grids.get(stretch.result) if holds_floats(ours.value) else None
        if grid is not None:
            actual = grid.real(actual)
        if ours.value.dtype != actual.dtype and not all(map(holds_floats, (ours.value, actual))):
            return None

        known = ChainMap(dict(sources), self._latest)
        own = self._ours.stretch_to(
            ours, lambda it: it.is_steady or it in (sources if it is ours else known)
        )
        weights = self._weights.match(own, stretch)
        expected = None
        with may_fail():
            expected = own.run(
                {it: known[it] for it in own.starts if it in known} | weights.substitutes
            )
        if expected is None or expected.shape != actual.shape:
            return None

        def predict() -> Array:
            return variance(tuple(weights.unmatched)) * (grid.scale**2 if grid else 1)

        our_ops, their_ops = (
            [it.operation.op_type for it in side.steps] for side in (own, stretch)
        )
        return Layer(
            ours, stretch.result, our_ops, their_ops, expected, actual, predict, grid, weights
        )


class Unpaired(Exception):
    """An output that cannot be held against the original's, as where its shape differs."""


def _computed_constants(trace: Trace) -> set[TracedTensor]:
    """Those that narrow arithmetic makes at run time, whose error is more than one rounding's."""
    found: set[TracedTensor] = set()
    for step in (it for it in trace.steps if it.operation.is_steady):
        operation, value = step.operation, step.outputs[0].value
        computes = rounds(operation) and operation.op_type != "DequantizeLinear"
        inherits = not found.isdisjoint(step.inputs) and operation.op_type not in ("Shape", "Size")
        op = operation.op_type
        is_narrow = is_narrow_float(value) or (is_quantized_operator(op) and op != "QuantizeLinear")
        if inherits or isinstance(value, list) or (computes and is_narrow):
            found.update(step.outputs)
    return found


def _persists(suspect: Layer, later: Layer, sources: Given, compare: Compare) -> bool:
    """Whether a later layer agrees only because its own noise drowns the suspect's error."""
    if suspect.ours is later.ours:
        return False
    wrong = np.where(suspect.is_outlier, suspect.actual, suspect.expected)
    with_it = compare(later.ours, {**sources, suspect.ours: wrong.astype(suspect.expected.dtype)})
    return with_it is not None and with_it.error < (1 - _LEAST_EXPLAINED) * later.error
