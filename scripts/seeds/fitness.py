"""Leaves out the graphs on which no optimizer could be blamed."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import ModelProto
from onnx.reference import ReferenceEvaluator

from onnx_conformance.cases.bundles import bundle
from onnx_conformance.oracle import sample_inputs
from onnx_conformance.oracle.tolerance.specified import corrections
from onnx_conformance.protos.declarations import admits
from onnx_conformance.protos.schemas import attribute_types
from onnx_conformance.protos.walk import opset_of
from scripts.seeds.probing import Feed, session_of

UNRUNNABLE = "onnxruntime cannot run it"
DEPARTS = "onnxruntime departs from the specification"


def fit_parts(parts: Sequence[ModelProto], left_out: Counter[str]) -> list[ModelProto]:
    """Those that run in one bundle, and give what onnx.reference and their declarations say."""
    whole = bundle(parts)
    feed = sample_inputs(whole)
    if feed is None and len(parts) == 1:
        left_out[UNRUNNABLE] += 1
        return []
    if feed is None:
        half = len(parts) // 2
        return fit_parts(parts[:half], left_out) + fit_parts(parts[half:], left_out)
    positive = {name: np.asarray(abs(it)) if _is_float(it) else it for name, it in feed.items()}
    session, names = session_of(whole), [it.name for it in whole.graph.output]
    runs = []
    for values in (dict(feed), positive):
        try:
            runs.append(values | dict(zip(names, session.run(None, values), strict=True)))
        except Exception:  # onnxruntime's errors have no common class.
            break
    fit = [it for number, it in enumerate(parts) if _conforms(it, f"_{number}", runs)]
    left_out[DEPARTS] += len(parts) - len(fit)
    return fit


def _conforms(model: ModelProto, suffix: str, runs: Sequence[Feed]) -> bool:
    """On the first run in which no NaN arises, since most operators leave NaN unspecified."""
    graph, opset = model.graph, opset_of(model)
    for run in runs:
        results = {it.name: run[it.name + suffix] for it in graph.output}
        tensors = (it for it in graph.output if it.type.HasField("tensor_type"))
        if not all(admits(it.type, np.shape(results[it.name])) for it in tensors):
            return False
        if any("seed" in attribute_types(it.op_type, opset) for it in graph.node):
            return True
        feed = {it.name: run[it.name + suffix] for it in graph.input if it.name + suffix in run}
        try:
            evaluator = ReferenceEvaluator(model, new_ops=corrections(opset))
            specified: Any = evaluator.run(None, feed, intermediate=True)
        except Exception:  # It has no opinion.
            return True
        if not any(_is_float(it) and np.isnan(it).any() for it in specified.values()):
            return all(_agree(specified[name], result) for name, result in results.items())
    return True


def _agree(specified: Any, result: Any) -> bool:
    if not isinstance(result, np.ndarray):
        return True
    if np.shape(specified) != result.shape:
        return False
    if not _is_float(result):
        return bool(np.all(specified == result))
    tolerance = 2e-2 if result.dtype == np.float16 else 2e-3
    return np.allclose(specified, result, tolerance, tolerance, equal_nan=True)


def _is_float(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind == "f"
