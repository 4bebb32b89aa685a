"""Walks the layers on one input after another, and sums up what was and was not checked."""

from collections.abc import Callable, Sequence
from math import prod
from operator import ne
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution import arrays
from onnx_conformance.oracle.execution.crashes import RunFailed
from onnx_conformance.oracle.execution.interpreter import Step, Trace
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.spaces import Trial
from onnx_conformance.oracle.lossy.arithmetic import as_declared
from onnx_conformance.oracle.lossy.calibration import Calibration
from onnx_conformance.oracle.lossy.formats import grid_of_result, is_narrow_float, largest_of
from onnx_conformance.oracle.lossy.layer import Layer
from onnx_conformance.oracle.lossy.layers import LayerWalk
from onnx_conformance.oracle.lossy.outputs import OutputError, float_outputs
from onnx_conformance.oracle.lossy.stretches import with_flat_outputs
from onnx_conformance.oracle.settings import Feed, Settings
from onnx_conformance.oracle.tolerance.differences import mismatches
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.walk import all_nodes, subgraphs

_STEERING = frozenset({"If", "Loop", "NonZero", "Compress", "NonMaxSuppression", "Unique", "Range"})
_TERMS = 8  # Of like size, in one sum of products.
_ASK = "pass data like the calibration's with --inputs"
_UNFIT = "the inputs tried give NaN, or values past what the result holds; pass data with --inputs"
_FLIPPED = "rounding changes a shape or a branch on every input tried; pass others with --inputs"


class Inspection:
    def __init__(
        self, original: Runner, candidate: Runner, settings: Settings, runs_whole: bool
    ) -> None:
        self.agreed: list[Feed] = []
        self.left_out = ""
        self.rows: dict[str, dict[str, Any]] = {}
        self.outputs: dict[str, OutputError] = {}
        self._original, self._candidate, self._runs_whole = original, candidate, runs_whole
        self._has_data, self._min_snr = bool(settings.feeds), settings.min_snr
        self._ranged = {it for it, ends in settings.input_ranges.items() if np.isfinite(ends).all()}
        self._calibration = Calibration()
        self._known_weights: dict[Any, Any] = {}
        self._ordinary_size: float | None = None
        self._overflow = ""
        self._computed: dict[str, bool] = {}
        """For each tensor that a run computed, whether it is the same for all inputs."""

    def fault_on(self, trial: Trial) -> Verdict | None:
        self.left_out = self.left_out or _UNFIT  # Said only where no input agrees.
        feed, is_ordinary = trial.feed, self._is_ordinary(trial.feed)
        # After one ordinary input, values are guesses, unless a range or float16 bounds them.
        is_bounded = all(is_narrow_float(it) or name in self._ranged for name, it in feed.items())
        must_hold = self._has_data or is_bounded or (is_ordinary and not self.agreed)
        # Other sizes would only saturate a calibrated range.
        if arrays.is_all_nan(trial.expected) or (len(self._calibration) and not is_ordinary):
            return None
        try:
            if self._runs_whole:  # Its results say less than those below: it skips roundings.
                self._candidate.run(feed)
        except RunFailed as failure:
            if not is_ordinary and not must_hold:
                return None  # A guess may overflow into a size or an index.
            return Verdict("invalid", f"onnxruntime does not run the result: {failure}", None, feed)
        cause = "the models do not run node by node"
        try:
            with self._original.analysis(feed):
                before = self._original.interpreter.run(feed, as_declared)
                after = self._candidate.interpreter.run(feed, as_declared)
                cause = "the check of the layers failed, which is no fault of the models"
                return self._walk(before, after, feed, must_hold)
        except RunFailed as failure:
            # Passing over this input would let the others call the result equal.
            return Verdict("undecided", f"{cause}: {failure}", None, feed)

    def _is_ordinary(self, feed: Feed) -> bool:
        """The user's data, the first generated input, and others of about that size."""
        sizes = _sizes(feed, arrays.holds_floats)
        size = float(np.linalg.norm(sizes) / np.sqrt(sizes.size or 1))
        self._ordinary_size = first = size if self._ordinary_size is None else self._ordinary_size
        return self._has_data or first / 2 <= size <= 2 * first

    def _walk(self, before: Trace, after: Trace, feed: Feed, must_hold: bool) -> Verdict | None:
        is_new_nan = not must_hold and _holds_nan(after.steps) and not _holds_nan(before.steps)
        if is_new_nan and self._passes_over(after.steps, feed):
            return None  # A walk would follow the NaN for nothing.
        names = [tensor.name for tensor in before.outputs]
        misfits = mismatches(names, before.results, after.results)
        before, after = with_flat_outputs(before), with_flat_outputs(after)
        walk = LayerWalk(before, after, self._known_weights)
        wrong = walk.first_wrong()
        if walk.unpaired and not misfits and not wrong:
            return Verdict("undecided", f"output {walk.unpaired} cannot be compared", None, feed)
        if (misfits or wrong) and self._was_steered_apart(walk, after):
            self.left_out = _FLIPPED
            return None
        if wrong and not self._has_data and self._is_beyond_formats(wrong, after, feed, must_hold):
            return None
        self._note(walk, after, feed)
        if misfits:
            return Verdict(misfits[0].verdict, misfits[0].detail, names[misfits[0].output], feed)
        if wrong:
            self.rows[wrong.ours.name] = wrong.row()
            return self._blame(wrong.ours.name, wrong.describe(), feed)
        self.agreed.append(feed)
        return None

    def _is_beyond_formats(self, wrong: Layer, after: Trace, feed: Feed, must_hold: bool) -> bool:
        """Whether a generated input asks for more than the formats hold."""
        is_finite = arrays.all_finite(wrong.expected)
        if not must_hold and (self._passes_over(wrong.stretch.steps, feed) or not is_finite):
            return True
        is_nan = (wrong.expected != wrong.expected).any()  # It spoils a whole tensor's scale.
        return is_nan or (not wrong.weights.problem and any(map(_saturates_by_size, after.steps)))

    def _passes_over(self, steps: Sequence[Step], feed: Feed) -> bool:
        """Whether one of the steps overflows. A mask does so downward, and is named last."""
        found = [it for step in steps for it in step.outputs if _overflows(step, it.value)]
        if found and not self._overflow:
            tensor = min(found, key=lambda it: bool((it.value < np.inf).all()))
            sizes = _sizes(feed, lambda it: it.dtype != object)
            span = f"{sizes[sizes > 0].min(initial=1):.2g} to {sizes.max(initial=0):.2g}"
            dtype = tensor.value.dtype
            self._overflow = f"tensor {tensor.name} overflows {dtype} with inputs of sizes {span}"
        return bool(found)

    def _was_steered_apart(self, walk: LayerWalk, after: Trace) -> bool:
        """Whether rounding changed a Range's length, or a decision that a shape may follow."""
        ranges = (
            [it.outputs[0].value.size for it in run.steps if it.operation.op_type == "Range"]
            for run in (walk.ours.trace, after)
        )
        decisions = (it for it in walk.layers if not arrays.holds_floats(it.expected))
        flips = any(not np.array_equal(it.ours.value, it.actual) for it in decisions)
        return bool(self._original.flow.operators & _STEERING) and (flips or ne(*ranges))

    def _note(self, walk: LayerWalk, after: Trace, feed: Feed) -> None:
        before = walk.ours.trace
        self._computed |= {it.name: it.is_steady for step in before.steps for it in step.outputs}
        inherited = {grid.scale for grid in map(grid_of_result, before.steps) if grid}
        for layer in walk.layers:
            if (grid := layer.grid) and grid.is_calibrated and grid.scale not in inherited:
                self._calibration.add(layer.ours.name, grid, layer.expected)
        if not self._is_ordinary(feed):
            return
        for row in (layer.row() for layer in walk.layers if layer.is_rounded):
            known = self.rows.get(row["tensor"], row)
            steps = {"weight_steps": row["weight_steps"] or known["weight_steps"]}
            self.rows[row["tensor"]] = max(known, row, key=lambda it: it["excess_db"]) | steps
        for ours, theirs in float_outputs(walk, after).items():
            self.outputs.setdefault(ours.name, OutputError(ours.name)).add(walk, ours, theirs, feed)

    def _blame(self, layer: str, detail: str, feed: Feed) -> Verdict:
        self.rows.get(layer, {}).update(wrong=True)
        return Verdict("values", detail, layer, feed)

    def conclusion(self, remarks: Sequence[str]) -> Verdict:
        """Once every layer has agreed on every input."""
        count, ranges = len(self.agreed), len(self._calibration)
        checked = f"{len(self.rows)} layers are within the rounding of their formats"
        misfit = self._calibration.first_misfit(are_guesses=not self._has_data)
        if misfit and self._has_data:
            return self._blame(*misfit, self.agreed[0])
        outputs = (it for it in self.outputs.values() if it.signal)
        worst = min(outputs, key=lambda it: it.snr_db, default=None)
        if worst and self._min_snr is not None and worst.snr_db < self._min_snr:
            _, layer, feed = max(worst.runs, key=lambda it: it[0])
            detail = f"{checked}, but {worst}, under the --min-snr of {self._min_snr:g}"
            if misfit:
                return Verdict("undecided", f"{detail}, on inputs outside its calibration; {_ASK}")
            return self._blame(layer, f"{detail}; most was lost in layer {layer}", feed)
        if ranges and not self._has_data:
            unchecked = f"the {ranges} calibrated ranges of its activations are unchecked"
            return Verdict("undecided", f"the weights and {checked}, but {unchecked}; {_ASK}")
        if unseen := self._branch_not_taken():
            detail = f"{checked}, but no input took the branch of tensor {unseen}"
            return Verdict("undecided", f"{detail}; pass one with --inputs", unseen)
        parts = [f"on {count} input{'s' if count > 1 else ''}", checked, *remarks, worst]
        return Verdict("equal", "; ".join(str(it) for it in (*parts, self._overflow) if it))

    def _branch_not_taken(self) -> str | None:
        varying = {it.name for it in self._original.model.graph.input}
        varying |= {name for name, is_steady in self._computed.items() if not is_steady}
        ifs = (it for it in self._original.flow.nodes if it.op_type == "If")
        for branch in (graph for it in ifs if it.input[0] in varying for graph in subgraphs(it)):
            names = [it.output[0] for it in all_nodes(branch) if it.op_type != "Constant"]
            if names and self._computed.keys().isdisjoint(names):
                return str(names[0])
        return None


def _overflows(step: Step, result: Any) -> bool:
    """A fused operator shows an overflow within it as NaN. A constant infinity is a mask."""
    if not is_narrow_float(result) or np.isfinite(result).all():
        return False
    operands = [it.value for it in step.inputs]
    if step.operation.is_steady:
        return step.operation.op_type == "Cast" and not arrays.holds_floats(operands[0])
    if np.isinf(result).any():
        return True
    # Sqrt and Log make NaN by themselves, and pass it on.
    factors = [it for it in operands if is_narrow_float(it) and np.isfinite(it).all()]
    largest = sorted(arrays.magnitude(it).max(initial=0) for it in factors)[-2:]
    return len(factors) > 1 and bool(_TERMS * prod(largest) > largest_of(result))


def _saturates_by_size(step: Step) -> bool:
    """As a table of positions does, at a length that the calibration did not see."""
    grid = grid_of_result(step) if step.operation.op_type == "QuantizeLinear" else None
    return bool(grid and step.operation.is_steady and grid.excess(step.inputs[0].value).any())


def _holds_nan(steps: Sequence[Step]) -> bool:
    values = (it.value for step in steps for it in step.outputs)
    return any(arrays.holds_floats(it) and np.isnan(it).any() for it in values)


def _sizes(feed: Feed, counts: Callable[[arrays.Array], bool]) -> arrays.Array:
    tensors = filter(counts, (it for _, it in arrays.leaves(list(feed.values()))))
    return np.concatenate([np.zeros(0), *(abs(it.astype(float).ravel()) for it in tensors)])
