"""Walks the layers on one input after another, and sums up what was and was not checked."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import (
    Array,
    all_finite,
    holds_floats,
    is_all_nan,
    leaves,
    limits_of,
    magnitude,
)
from onnx_conformance.oracle.execution.crashes import RunFailed
from onnx_conformance.oracle.execution.interpreter import Step, Trace
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.trials import Trial
from onnx_conformance.oracle.lossy.arithmetic import as_declared
from onnx_conformance.oracle.lossy.calibration import Calibration
from onnx_conformance.oracle.lossy.formats import grid_of_result, is_narrow_float
from onnx_conformance.oracle.lossy.layer import Layer, signal_to_noise
from onnx_conformance.oracle.lossy.layers import LayerWalk, Unpaired
from onnx_conformance.oracle.lossy.stretches import with_flat_outputs
from onnx_conformance.oracle.settings import Feed
from onnx_conformance.oracle.tolerance.differences import mismatches
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.walk import all_nodes, subgraphs

_STEERING = frozenset({"If", "Loop", "NonZero", "Compress", "NonMaxSuppression", "Unique", "Range"})
_TERMS = 8  # Of like size, in one sum of products.
_FLIPPED = "rounding changes a shape or a branch on every input tried; pass others with --inputs"


class Inspection:
    def __init__(
        self, original: Runner, candidate: Runner, has_data: bool, runs_whole: bool
    ) -> None:
        self.agreed: list[Feed] = []
        self.left_out = ""
        self._original, self._candidate = original, candidate
        self._has_data, self._runs_whole = has_data, runs_whole
        self._calibration = Calibration()
        self._known_weights: dict[Any, Any] = {}
        self._rows: dict[str, dict[str, Any]] = {}
        self._output_snr: float | None = None
        self._overflow = ""
        self._computed: dict[str, bool] = {}
        """For each tensor that a run computed, whether it is the same for all inputs."""

    def fault_on(self, trial: Trial) -> Verdict | None:
        feed = trial.feed
        if is_all_nan(trial.expected):
            self.left_out = "the original gives only NaN; pass real data with --inputs"
            return None
        try:
            actual = self._candidate.run(feed) if self._runs_whole else None
        except RunFailed as failure:
            return Verdict("invalid", f"onnxruntime does not run the result: {failure}", None, feed)
        try:
            with self._original.analysis(feed):
                before = self._original.interpreter.run(feed, as_declared)
                after = self._candidate.interpreter.run(feed, as_declared)
                return self._walk(before, after, after.results if actual is None else actual, feed)
        except RunFailed as failure:
            # Passing over this input would let the others call the result equal.
            return Verdict("undecided", f"the layers cannot be compared: {failure}", None, feed)

    def _walk(self, before: Trace, after: Trace, actual: list[Any], feed: Feed) -> Verdict | None:
        overflow = None if self._must_hold(before) else _first_overflow(after)
        if overflow and _holds_nan(after) and not _holds_nan(before):
            self._pass_over(overflow, before)  # A walk would follow the NaN for nothing.
            return None
        walk = LayerWalk(with_flat_outputs(before), with_flat_outputs(after), self._known_weights)
        names = [tensor.name for tensor in before.outputs]
        misfits = mismatches(names, before.results, actual)
        try:
            wrong = walk.first_wrong()
        except Unpaired as reason:
            wrong = None
            if not misfits:
                return Verdict("undecided", f"output {reason} cannot be compared", None, feed)
        if (misfits or wrong) and self._was_steered_apart(walk.layers):
            self.left_out = _FLIPPED
            return None
        if wrong and overflow:
            self._pass_over(overflow, before)
            return None
        if wrong and not self._must_hold(before) and not all_finite(wrong.expected):
            return None  # No format holds what a guess has made infinite in the original.
        if wrong and not self._has_data and _has_nan(wrong.expected):
            self.left_out = (
                "the original gives NaN, which no integer holds; pass data with --inputs"
            )
            return None
        self._note(before, after, [*walk.layers, *filter(None, [wrong])])
        if misfits:
            return Verdict(misfits[0].verdict, misfits[0].detail, names[misfits[0].output], feed)
        if wrong:
            self._rows[wrong.ours.name] = wrong.row() | {"wrong": True}
            return Verdict("values", wrong.describe(), wrong.ours.name, feed)
        self.agreed.append(feed)
        return None

    def _pass_over(self, overflow: str, before: Trace) -> None:
        self._overflow = self._overflow or f"{overflow} with inputs {_span(before)}"

    def _was_steered_apart(self, layers: Sequence[Layer]) -> bool:
        """Whether rounding flipped a decision that the original's shapes or branches may follow."""
        decisions = (it for it in layers if not holds_floats(it.expected))
        return bool(self._original.flow.operators & _STEERING) and any(
            not np.array_equal(it.ours.value, it.actual) for it in decisions
        )

    def _must_hold(self, before: Trace) -> bool:
        """After the first, ordinary input, values are guesses, unless float16 was declared."""
        takes_narrow = all(is_narrow_float(it.value) for it in before.inputs)
        return self._has_data or takes_narrow or not self.agreed

    def _note(self, before: Trace, after: Trace, layers: Sequence[Layer]) -> None:
        self._computed |= {it.name: it.is_steady for step in before.steps for it in step.outputs}
        inherited = {grid.scale for grid in map(grid_of_result, before.steps) if grid}
        for layer in layers:
            if layer.grid is not None and layer.grid.scale not in inherited:
                self._calibration.add(layer)
        if self.agreed and not self._has_data:  # The first is the ordinary one.
            return
        for layer in (it for it in layers if it.is_rounded):
            row, known = layer.row(), self._rows.get(layer.ours.name)
            if known is not None:
                row = max(known, row, key=lambda it: it["excess_db"]) | {
                    "weight_steps": row["weight_steps"] or known["weight_steps"]
                }
            self._rows[layer.ours.name] = row
        for ours, theirs in zip(before.results, after.results, strict=True):
            if holds_floats(ours) and np.shape(theirs) == ours.shape:
                snr = signal_to_noise(ours, theirs)
                self._output_snr = snr if self._output_snr is None else min(snr, self._output_snr)

    def rows(self) -> list[dict[str, Any]]:
        return list(self._rows.values())

    def conclusion(self, remarks: Sequence[str]) -> Verdict:
        """Once every layer has agreed on every input."""
        count, ranges = len(self.agreed), len(self._calibration)
        checked = f"{len(self._rows)} layers are within the rounding of their formats"
        if self._has_data and (misfit := self._calibration.first_misfit()):
            name, problem = misfit
            self._rows.get(name, {}).update(wrong=True)
            detail = (
                f"layer {name}: {problem}; its scale is wrong, or it was calibrated on other data"
            )
            return Verdict("values", detail, name, self.agreed[0])
        if ranges and not self._has_data:
            return Verdict(
                "undecided",
                f"the weights and {checked}, but the {ranges} calibrated ranges of its activations "
                "are unchecked; pass data like the calibration's with --inputs",
            )
        if unseen := self._branch_not_taken():
            detail = f"{checked}, but no input took the branch of tensor {unseen}"
            return Verdict("undecided", f"{detail}; pass one with --inputs", unseen)
        parts = [f"on {count} input{'s' if count > 1 else ''}", checked, *remarks]
        if self._output_snr is not None:
            parts.append(f"the outputs' signal-to-noise ratio is {self._output_snr:g} dB")
        return Verdict("equal", "; ".join([*parts, *filter(None, [self._overflow])]))

    def _branch_not_taken(self) -> str | None:
        inputs = {value.name for value in self._original.model.graph.input}
        for node in self._original.flow.nodes:
            if node.op_type == "If" and (
                node.input[0] in inputs or not self._computed.get(node.input[0], True)
            ):
                for branch in subgraphs(node):
                    names = [it.output[0] for it in all_nodes(branch) if it.op_type != "Constant"]
                    if names and self._computed.keys().isdisjoint(names):
                        return str(names[0])
        return None


def _first_overflow(trace: Trace) -> str | None:
    for step in trace.steps:
        for tensor in step.outputs:
            if is_narrow_float(value := tensor.value) and _overflows(step, value):
                return f"tensor {tensor.name} overflows {value.dtype}"
    return None


def _overflows(step: Step, result: Array) -> bool:
    """A fused operator shows an overflow within it as NaN. A constant infinity is a mask."""
    if np.isfinite(result).all():
        return False
    operands = [it.value for it in step.inputs]
    if step.operation.is_steady:
        return step.operation.op_type == "Cast" and not holds_floats(operands[0])
    if np.isinf(result).any():
        return True
    # Sqrt and Log make NaN by themselves, and pass it on.
    factors = [it for it in operands if is_narrow_float(it) and np.isfinite(it).all()]
    largest = sorted(magnitude(it).max(initial=0) for it in factors)[-2:]
    return len(factors) > 1 and bool(_TERMS * prod(largest) > float(limits_of(result.dtype).max))


def _holds_nan(trace: Trace) -> bool:
    return any(_has_nan(tensor.value) for step in trace.steps for tensor in step.outputs)


def _has_nan(value: Any) -> bool:
    return holds_floats(value) and bool(np.isnan(value).any())


def _span(trace: Trace) -> str:
    numbers = (
        it for tensor in trace.inputs for _, it in leaves(tensor.value) if it.dtype != object
    )
    sizes = np.abs(np.concatenate([np.zeros(0), *(it.astype(float).ravel() for it in numbers)]))
    return f"of sizes {sizes[sizes > 0].min(initial=1):.2g} to {sizes.max(initial=0):.2g}"
