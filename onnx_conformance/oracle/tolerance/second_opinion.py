"""Rules out onnxruntime's kernels, by onnx's reference implementation."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto
from onnx.reference import ReferenceEvaluator

from onnx_conformance.oracle.execution.arrays import distance, is_float, layout, leaves
from onnx_conformance.oracle.operators import is_random
from onnx_conformance.oracle.tolerance.specified import corrections
from onnx_conformance.oracle.verdict import Verdict, WrongElements
from onnx_conformance.protos.index import cut_to
from onnx_conformance.protos.inlining import inline_functions
from onnx_conformance.protos.walk import all_nodes, opset_of

# The reference rounds in its own way, and must still leave next to nothing of the difference.
_SHARE_OF_THE_GAP = 0.01


def is_right_by_specification(
    verdict: Verdict, before: ModelProto, after: ModelProto | None
) -> bool:
    """False where that cannot be told.

    The verdict's values stand in for a missing `after`, or for a `before` that the reference
    cannot run.
    """
    if verdict.inputs is None:
        return False
    places = {value.name: place for place, value in enumerate(before.graph.output)}
    disputed = {places[it.output] for it in verdict.wrong_elements} or places.values()
    specified = _run(before, verdict.inputs, disputed)
    result = None if after is None else _run(after, verdict.inputs, disputed)
    if result is None and (after is not None or specified is None):
        return False
    if verdict == "shape":
        if result is None or specified is None:
            return False
        return all(layout(specified[place]) == layout(result[place]) for place in disputed)
    for wrong in verdict.wrong_elements:
        place = places[wrong.output]
        right, got = (
            observed if run is None else _elements(run[place], wrong.path, wrong.indices)
            for run, observed in ((specified, wrong.expected), (result, wrong.actual))
        )
        if right is None or got is None:
            return False
        gap = distance(wrong.expected, wrong.actual)
        share = np.where(np.isfinite(gap) & is_float(right.dtype), _SHARE_OF_THE_GAP * gap, 0)
        left = distance(right, got)
        if ((left > np.maximum(wrong.tolerances, share)) | (left >= gap / 2)).any():
            return False
    return bool(verdict.wrong_elements)


def is_disputed(fault: Verdict, model: ModelProto, actual: Sequence[Any]) -> bool:
    """Whether the reference contradicts onnxruntime where a runtime's `actual` outputs do too."""
    assert fault.inputs is not None
    places = {value.name: place for place, value in enumerate(model.graph.output)}
    names = [it.output for it in fault.wrong_elements] or [fault.first_difference or ""]
    if fault == "dtype" or not (
        specified := _run(model, fault.inputs, [places[it] for it in names])
    ):
        return False
    if fault == "shape":
        return all(layout(it) == layout(actual[place]) for place, it in specified.items())
    return not any(_confirms(specified[places[it.output]], it) for it in fault.wrong_elements)


def _confirms(specified: Any, wrong: WrongElements) -> bool:
    """Whether at least half of the elements are far nearer to onnxruntime's than the runtime's."""
    if (right := _elements(specified, wrong.path, wrong.indices)) is None:
        return True
    is_nearer = distance(right, wrong.expected) < distance(wrong.expected, wrong.actual) / 2
    return bool(is_nearer.mean() >= 0.5)


def _elements(output: Any, path: str, indices: Any) -> Any:
    tensor = dict(leaves(output)).get(path)
    return None if tensor is None or tensor.size <= indices.max() else tensor.ravel()[indices]


def _run(
    model: ModelProto, feed: Mapping[str, Any], places: Collection[int]
) -> dict[int, Any] | None:
    """The outputs at these places."""
    try:
        names = [model.graph.output[place].name for place in places]
        # A node that the reference cannot run then matters only to the outputs that it feeds.
        model = cut_to(inline_functions(model), names)
        if any(map(_is_beyond_the_reference, all_nodes(model.graph))):
            return None
        evaluator = ReferenceEvaluator(model, new_ops=corrections(opset_of(model)))
        results = evaluator.run(names, dict(feed))
        arrays = (it if isinstance(it, list) else np.asarray(it) for it in results)
        return dict(zip(places, arrays, strict=True))
    except Exception:  # Its operators raise anything.
        return None


def _is_beyond_the_reference(node: NodeProto) -> bool:
    """It draws other random numbers, and pads some MaxPools wrongly."""
    is_padded = any(it.name == "pads" and any(it.ints) for it in node.attribute)
    return is_random(node) or (node.op_type == "MaxPool" and is_padded)
