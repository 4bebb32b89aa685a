"""Walks the candidate's run, and holds each layer against the original's on the same operands.

A tensor that agrees with one of the original's, by name or else by place, is a cut point. The
next layer of both models starts from the cut points, so that no error piles up. A tensor that
disagrees is only a suspect: its name may be reused, or a later step may make up for it.
"""

from collections import ChainMap, defaultdict
from collections.abc import Collection
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from onnx_conformance.oracle.execution.arrays import distance, holds_floats, identical
from onnx_conformance.oracle.execution.crashes import may_fail
from onnx_conformance.oracle.execution.interpreter import Trace, TracedTensor
from onnx_conformance.oracle.lossy import formats
from onnx_conformance.oracle.lossy.layer import Layer
from onnx_conformance.oracle.lossy.noise import predicted_variance
from onnx_conformance.oracle.lossy.stretches import Given, Stretch, TraceIndex
from onnx_conformance.oracle.lossy.weights import WeightMatcher
from onnx_conformance.oracle.tolerance.rounding import rounds

_LONGEST_STRETCH = 80  # A fused attention stands for about 40 nodes; twice that is no layer.
_SHORT_STRETCH = 16  # Up to here, trying each nearby tensor costs under 4,096 node runs.
_NEAREST, _CLOSEST = 16, 2  # Tensors looked at beside a layer's own, and those then run.


class _Cut(NamedTuple):
    ours: list[TracedTensor]
    """The original's tensors that it stands for."""
    value: Any
    order: int


class LayerWalk:
    def __init__(self, before: Trace, after: Trace, known_weights: dict[Any, Any]) -> None:
        self.layers: list[Layer] = []
        self.unpaired: str | None = None
        """An output that cannot be held against the original's, as where its shape differs."""
        self.ours, self._theirs = TraceIndex(before), TraceIndex(after)
        self._weights = WeightMatcher(self._theirs, known_weights)
        self._variance = lru_cache(8)(partial(predicted_variance, weights=self._weights))
        self._grids: dict[TracedTensor, formats.Grid | None] = {}
        self._suspects: dict[TracedTensor, Layer] = {}
        self._idle: dict[TracedTensor, Layer] = {}
        """Cut points that did nothing where their namesakes did something, as without a bias."""
        self._tentative: set[TracedTensor] = set()
        """Cut points found by place, where noise may hide another partner or a later step."""
        self._computed = _computed_constants(after)
        by_name = defaultdict(list)
        for tensor in reversed([*before.inputs, *self.ours.producers]):
            by_name[tensor.name].append(tensor)
        # A name in a loop comes once for each turn.
        named = (it for it in (*after.inputs, *self._theirs.producers) if by_name[it.name])
        self._twins = {it: by_name[it.name].pop() for it in named}
        self._cuts = {it: _Cut([self._twins[it]], it.value, 0) for it in after.inputs}
        self._latest = {self._twins[it]: it.value for it in after.inputs}

    def first_wrong(self) -> Layer | None:
        outputs = dict(zip(self._theirs.trace.outputs, self.ours.trace.outputs, strict=True))
        for step in self._theirs.trace.steps:
            if step.operation.is_steady:
                continue
            grid, result = formats.grid_of_result(step), step.outputs[0]
            only_moves = formats.is_narrow_integer(result.value) and step.inputs
            self._grids[result] = grid or (self._grids.get(step.inputs[0]) if only_moves else None)
            for tensor in step.outputs:
                if wrong := self._visit(tensor):
                    return wrong
        return next(filter(None, (self._check_output(*it) for it in outputs.items())), None)

    def _stretch_to(self, tensor: TracedTensor, past: Collection[TracedTensor] = ()) -> Stretch:
        """Where a layer reads one tensor both plain and rounded, the rounding is part of it."""
        passed = set(past)

        def is_start(it: TracedTensor) -> bool:
            if self._theirs.operator_of(it) == "DynamicQuantizeLinear":
                it = self._theirs.producers[it].outputs[0]  # Its scale goes with its integers.
            is_constant = it.is_steady and it not in self._computed
            return is_constant or (it in self._cuts and it not in passed)

        while True:
            stretch = self._theirs.stretch_to(tensor, is_start)
            starts = (it for it in stretch.starts if it in self._cuts)
            first: dict[TracedTensor, Any] = {}
            later = {
                it
                for it in sorted(starts, key=lambda it: self._cuts[it].order)
                for cut in [self._cuts[it]]
                if not identical(first.setdefault(cut.ours[0], cut.value), cut.value)
            }
            if later <= passed:
                return stretch
            passed |= later

    def _sources(self, stretch: Stretch) -> dict[TracedTensor, Any]:
        cuts = (self._cuts[it] for it in stretch.starts if it in self._cuts)
        return {ours: cut.value for cut in cuts for ours in cut.ours}

    def _visit(self, tensor: TracedTensor) -> Layer | None:
        stretch = self._stretch_to(tensor)
        if len(stretch.steps) > _LONGEST_STRETCH:
            return self._first_suspect(stretch)
        is_layer = bool(stretch.steps) and isinstance(tensor.value, np.ndarray)
        if not is_layer or self._is_accumulator(stretch):
            return None
        layers = self._partners(stretch)
        tentative = self._tentative.intersection(stretch.starts)
        if tentative and all(it.is_too_noisy for it in layers[:1]):
            longer = self._stretch_to(tensor, past=tentative)
            others = self._partners(longer)
            if others and not others[0].is_wrong:
                stretch, layers = longer, others
        if not layers:
            return None
        best, named = layers[0], {it.ours: it for it in layers}.get(self._twins.get(tensor, tensor))
        if best.is_too_noisy:
            if named or best.is_related:
                idle = (self._idle[it] for it in stretch.starts if it in self._idle)
                self._suspects[tensor] = next(idle, named or best)
            return None
        if best.weights.problem:
            return best
        if (suspect := self._first_suspect(stretch)) and best.inherits_from(suspect):
            return suspect
        if named and named.is_too_noisy and not best.own.steps:
            self._idle[tensor] = named
        # The original may compute one value twice, and either may be the one that is read.
        alike = [best.ours, *(it.ours for it in layers if identical(it.expected, best.expected))]
        value = best.actual.astype(best.expected.dtype)
        self._cuts[tensor] = _Cut(alike, value, len(self._cuts))
        if best is not named and (best.unlike or not all(it.is_wrong for it in layers[1:])):
            self._tentative.add(tensor)
        self._latest |= dict.fromkeys(alike, value)
        self.layers.append(best)
        return None

    def _partners(self, stretch: Stretch) -> list[Layer]:
        """The namesake where it agrees, and otherwise all that lie near, the likeliest first."""
        sources, twin = self._sources(stretch), self._twins.get(stretch.result)
        named = self._layer(stretch, twin, sources) if twin else None
        if named is not None and not named.is_wrong:
            return [named]
        most = len(sources) + _NEAREST + 2 * len(stretch.steps)
        near = [it for it in islice(self.ours.reached_from(sources), most) if it is not twin]
        if len(stretch.steps) > _SHORT_STRETCH:  # Running it for each would take cubic time.
            grid, value = self._grids.get(stretch.result), stretch.result.value
            actual = grid.real(value) if grid else value
            near = [it for it in near if getattr(it.value, "shape", None) == actual.shape]
            near = sorted(near, key=lambda it: distance(it.value, actual).sum())[:_CLOSEST]
        layers = [named, *(self._layer(stretch, it, sources) for it in near)]
        return sorted(filter(None, layers), key=Layer.rank)

    def _is_accumulator(self, stretch: Stretch) -> bool:
        """A sum of integer products that is not yet scaled, even if it is cast to a float."""
        last = stretch.steps[-1]
        total = last.inputs[0] if last.operation.op_type == "Cast" else stretch.result
        is_summed = any(it.endswith("Integer") for it in stretch.operators)
        return is_summed and bool(total.value.dtype == np.int32)

    def _first_suspect(self, stretch: Stretch) -> Layer | None:
        """A mask overflows downward and does no harm, so it and what follows from it come last."""
        suspects = {it: self._suspects[it] for it in stretch.tensors if it in self._suspects}
        masks = {at for at, it in suspects.items() if it.is_mask}
        others = (it for it in suspects.values() if masks.isdisjoint(it.stretch.tensors))
        return next(chain(others, suspects.values()), None)

    def _check_output(self, theirs: TracedTensor, ours: TracedTensor) -> Layer | None:
        """Whatever else it agrees with, an output must agree with the original's output."""
        if theirs in self._cuts and ours in self._cuts[theirs].ours:
            return None
        mispaired = {theirs, *self._tentative} if theirs in self._cuts else ()
        stretch = self._stretch_to(theirs, past=mispaired)
        if (layer := self._layer(stretch, ours, self._sources(stretch))) is None:
            self.unpaired = theirs.name
        return self._first_suspect(stretch) or layer if layer and layer.is_wrong else None

    def _layer(self, stretch: Stretch, ours: TracedTensor, sources: Given) -> Layer | None:
        """None where the two cannot stand for the same values."""
        actual = stretch.result.value
        if not isinstance(ours.value, np.ndarray) or ours.value.shape != actual.shape:
            return None
        grid = self._grids.get(stretch.result) if ours.value.dtype != actual.dtype else None
        actual = grid.real(actual) if grid else actual
        if ours.value.dtype != actual.dtype and not all(map(holds_floats, (ours.value, actual))):
            return None

        known = ChainMap(dict(sources), self._latest)
        own = self.ours.stretch_to(
            ours, lambda it: it.is_steady or it in (sources if it is ours else known)
        )
        weights = self._weights.match(own, stretch)
        given = {it: known[it] for it in own.starts if it in known} | weights.substitutes
        expected = None
        with may_fail():
            expected = own.run(given)
        if expected is None or expected.shape != actual.shape:
            return None

        variance = partial(self._variance, stretch, tuple(weights.unmatched))
        return Layer(own, stretch, given, expected, actual, variance, grid, weights)


def _computed_constants(trace: Trace) -> set[TracedTensor]:
    """Those that are made at run time from narrow values, with more than one rounding's error."""
    found: set[TracedTensor] = set()
    for step in (it for it in trace.steps if it.operation.is_steady):
        op, value = step.operation.op_type, step.outputs[0].value
        if op in ("Shape", "Size"):
            continue
        computes = rounds(step.operation) and op != "DequantizeLinear"
        is_narrow = formats.is_narrow_float(value) or (
            formats.is_quantized_operator(op) and op != "QuantizeLinear"
        )
        decides = not holds_floats(value) and any(
            formats.is_narrow_float(it.value) for it in step.inputs
        )
        inherits = not found.isdisjoint(step.inputs) or isinstance(value, list)
        if inherits or (computes and is_narrow) or (decides and not computes):
            found.update(step.outputs)
    return found
