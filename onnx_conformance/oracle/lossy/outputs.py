"""What is left of an output once the errors of all layers have piled up."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import holds_floats
from onnx_conformance.oracle.execution.interpreter import Trace, TracedTensor
from onnx_conformance.oracle.lossy.layer import Layer, powers, signal_to_noise
from onnx_conformance.oracle.lossy.layers import LayerWalk
from onnx_conformance.oracle.lossy.stretches import TraceIndex
from onnx_conformance.oracle.settings import Feed

_EXACT = 0, 0, ""
_SCORING = frozenset({"Gemm", "LogSoftmax", "MatMul", "Softmax"})
_KEEPING_SCORES = frozenset({"Add", "Cast", "Identity", "Reshape", "Sigmoid", "Squeeze"})


@dataclass
class OutputError:
    """Summed over inputs, since a small output may be near zero on one of them."""

    name: str
    signal: float = 0
    noise: float = 0
    choices: int = 0
    agreed: int = 0
    runs: list[tuple[float, str, Feed]] = field(default_factory=list)
    """For each input, the noise and the layer where most was lost."""

    def add(self, walk: LayerWalk, ours: TracedTensor, theirs: TracedTensor, feed: Feed) -> None:
        signal, noise = powers(ours.value, theirs.value)
        self.signal, self.noise = self.signal + signal, self.noise + noise
        self.runs.append((noise, _where_most_was_lost(theirs, walk.layers) or ours.name, feed))
        if _holds_scores(walk.ours, ours):
            same = np.asarray(ours.value.argmax(-1) == theirs.value.argmax(-1))
            self.choices, self.agreed = self.choices + same.size, self.agreed + int(same.sum())

    @property
    def snr_db(self) -> float:
        return signal_to_noise(self.signal, self.noise)

    def __str__(self) -> str:
        return f"the signal-to-noise ratio of output {self.name} is {self.snr_db:g} dB"

    def row(self) -> dict[str, Any]:
        share = round(self.agreed / self.choices, 4) if self.choices else None
        return {"tensor": self.name, "snr_db": self.snr_db, "top_choice_agreement": share}


def float_outputs(walk: LayerWalk, after: Trace) -> dict[TracedTensor, TracedTensor]:
    """Each with the candidate's. A label or other decision goes by the floats behind it."""
    paired = {it.ours: it.stretch.result for it in walk.layers if it.grid is None}
    paired |= zip(walk.ours.trace.outputs, after.outputs, strict=True)
    outputs = (it for it in walk.ours.trace.outputs if it.value.shape == paired[it].value.shape)
    ways = (walk.ours.stretch_to(it, lambda at: holds_floats(at.value)) for it in outputs)
    floats = (it for way in ways for it in way.starts if it in paired and holds_floats(it.value))
    return {it: paired[it] for it in floats}


def _holds_scores(run: TraceIndex, output: TracedTensor) -> bool:
    """A row for each sample, or what a classifier's head gives for each position."""
    head = run.stretch_to(output, lambda it: run.operator_of(it) not in _KEEPING_SCORES)
    is_head = {run.operator_of(it) for it in head.starts if not it.is_steady} <= _SCORING
    shape = output.value.shape
    return bool(shape) and min(shape) > 0 and shape[-1] > 1 and (len(shape) == 2 or is_head)


def _where_most_was_lost(output: TracedTensor, layers: Sequence[Layer]) -> str:
    """The layer at which the share of noise rises most, on the noisiest way to the output."""
    ways: dict[TracedTensor, tuple[float, float, str]] = {}
    for layer in layers:
        noise = min(10 ** (-layer.snr_db / 10), 1)
        before, rise, name = max([_EXACT, *filter(None, map(ways.get, layer.stretch.starts))])
        ways[layer.stretch.result] = noise, *max((rise, name), (noise - before, layer.ours.name))
    return ways.get(output, _EXACT)[2]
