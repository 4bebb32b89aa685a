"""Rules out onnxruntime's kernels: does onnx.reference see the same difference?"""

import warnings
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from onnx_conformance.hunting.specified import corrections
from onnx_conformance.oracle.execution.arrays import distance, layout, leaves
from onnx_conformance.oracle.execution.seeding import is_random
from onnx_conformance.protos.inlining import inline_functions
from onnx_conformance.protos.walk import all_nodes, opset_of
from onnx_conformance.reproducer.parts.run import start


class Opinion(StrEnum):
    AGREES = "sees the same difference"
    RANDOM = "cannot repeat onnxruntime's random numbers"
    CANNOT_RUN = "cannot run the models"
    DISAGREES = "does not see the difference"


def second_opinion(folder: Path) -> Opinion:
    models = [inline_functions(onnx.load(folder / f"{it}.onnx")) for it in ("before", "after")]
    if any(map(is_random, all_nodes(models[0].graph))):
        return Opinion.RANDOM
    with np.load(folder / "inputs.npz") as stored:
        feed = dict(stored)
    try:
        reported = _gap(*(start(it, {}).run(None, feed) for it in models))
        seen = _gap(*(_run_reference(it, feed) for it in models))
    except Exception:  # Its operators raise anything.
        return Opinion.CANNOT_RUN
    return Opinion.AGREES if seen >= reported / 2 > 0 else Opinion.DISAGREES


def _gap(before: Sequence[Any], after: Sequence[Any]) -> float:
    """The largest distance between two runs' elements; infinite where their shapes differ."""
    gaps = [0.0]
    for old, new in zip(before, after, strict=True):
        if layout(old) != layout(new):
            return np.inf
        for (_, was), (_, now) in zip(leaves(old), leaves(new), strict=True):
            gaps.append(float(distance(was, now).max(initial=0)))
    return max(gaps)


def _run_reference(model: onnx.ModelProto, feed: dict[str, Any]) -> list[Any]:
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        results = ReferenceEvaluator(model, new_ops=corrections(opset_of(model))).run(None, feed)
    return [it if isinstance(it, list) else np.asarray(it) for it in results]
