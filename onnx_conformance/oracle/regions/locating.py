"""Says where a fault begins, and whether it takes an unusual input."""

from collections.abc import Iterator

import numpy as np
from onnx import NodeProto

from onnx_conformance.oracle.execution.arrays import holds_floats, relative_gap, rounding_unit
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.spaces import ModelSpace, Sample
from onnx_conformance.oracle.regions.examples import Examples
from onnx_conformance.oracle.regions.matching import Matching
from onnx_conformance.oracle.regions.wording import described

_USUAL_MAGNITUDES = (1e-2, 1e3)  # Normalized features lie inside, and so do pixels.


def first_difference(
    original: Runner, candidate: Runner, examples: Examples, tensor: str
) -> tuple[str, str] | None:
    """The first cut point before a tensor that the examples set apart, with a sentence about it."""
    upstream, gaps = original.flow.upstream([tensor]), {}
    for cut in Matching(original, candidate, examples, is_eager=True).cuts:
        ours, theirs = examples.value(original, cut.ours), examples.value(candidate, cut.theirs)
        if cut.ours in upstream and isinstance(ours, np.ndarray) and theirs is not None:
            gaps[cut] = relative_gap(ours, theirs), rounding_unit(ours.dtype) ** 0.5
    largest = max((gap for gap, _ in gaps.values()), default=0)
    for cut, (gap, rounding) in gaps.items():
        if gap > min(largest / 4, rounding):
            size = f" by {gap:.2g} of its size" if gap < np.inf else ""
            before = _label(original.flow.producer(cut.ours))
            after = _label(candidate.flow.producer(cut.theirs))
            source = f"from {before} in the original, {after} in the candidate"
            return cut.ours, f"tensor {cut.ours} differs{size} ({source})"
    return None


def _label(node: NodeProto | None) -> str:
    if node is None:
        return "no node"
    return f"{node.op_type} node {node.name!r}" if node.name else node.op_type


def unusual_parts(space: ModelSpace, sample: Sample) -> Iterator[tuple[str, str]]:
    """Each with the option by which a user says that the model is not for it."""
    usual = space.first.sizes if space.first else sample.sizes
    for symbol, size in sample.sizes.items():
        if (
            symbol in space.planner.symbols
            and symbol not in space.planner.limits
            and not 0 < size <= usual[symbol] + 2
        ):
            yield f"size {symbol} is {size}", f"--size {symbol}=LO..HI"
    for name, it in space.inputs.items():
        value = sample.feed[name]
        if (
            isinstance(value, np.ndarray)
            and value.size
            and it.dtype.kind not in "bO"
            and it.takes_nan == holds_floats(value)
        ):
            largest = np.abs(value.astype(float)).max()
            is_negative = not holds_floats(value) and value.min() < 0
            if is_negative or (
                not it.bounds and not _USUAL_MAGNITUDES[0] <= largest <= _USUAL_MAGNITUDES[1]
            ):
                yield f"input {name} {described(value)}", f"--input-range {name}=LO..HI"
