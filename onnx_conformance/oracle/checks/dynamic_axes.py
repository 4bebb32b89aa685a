"""Axes that were made dynamic work at other sizes."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np
from onnx import ModelProto

from onnx_conformance.errors import UsageError
from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.ordinary import spaces_of
from onnx_conformance.oracle.inputs.spaces import Trial
from onnx_conformance.oracle.settings import InterfaceChange, Settings
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.declarations import dimensions, fed_inputs, format_shape
from onnx_conformance.protos.walk import all_graphs

_RESIZINGS: tuple[Callable[[int], int], ...] = (
    lambda size: size + 1,
    lambda size: 2 * size,
    lambda size: size + 32,
)


def check(comparison: Comparison) -> Verdict | None:
    """The candidate must run at other sizes, and match the original's nodes where these do too."""
    original, candidate, settings = comparison.original, comparison.candidate, comparison.settings
    if not settings.interface.freed or not comparison.agreed:
        return None
    relaxed = original.with_model(_without_shapes(original.model, candidate.model))
    plain = replace(settings, input_shapes={}, sizes={}, feeds=(), interface=InterfaceChange())
    usual, rejections = comparison.agreed[0], []
    for resize in _RESIZINGS:
        shapes = {
            name: _resized(usual[name], axes, resize)
            for name, axes in settings.interface.freed.items()
            if name in usual
        }
        trial = _first_trial(candidate, replace(plain, input_shapes=shapes))
        if isinstance(trial, str):
            rejections.append(f"at {shapes}: {trial}")
        elif fault := _broken_output_shape(candidate.model, trial):
            return Verdict("shape", fault, inputs=trial.feed)
        else:
            same = _first_trial(relaxed, replace(plain, feeds=[trial.feed]))
            resized = Comparison(relaxed, candidate, plain)
            if isinstance(same, Trial) and (verdict := resized.fault_on(same)) is not None:
                return verdict
    if len(rejections) == len(_RESIZINGS):
        return Verdict("invalid", f"the result runs at no other size; {rejections[0]}")
    return None


def _first_trial(model: Runner, settings: Settings) -> Trial | str:
    """An input that the model accepts, or why there is none."""
    try:
        (space,) = spaces_of(model, settings)
        return space.first or space.rejection
    except UsageError as error:  # The sizes clash with a symbol, or are too large.
        return str(error)


def _resized(
    shape: tuple[int, ...], axes: Sequence[int], resize: Callable[[int], int]
) -> list[int]:
    freed = {axis % len(shape) for axis in axes if shape}
    return [resize(size) if axis in freed else size for axis, size in enumerate(shape)]


def _without_shapes(original: ModelProto, candidate: ModelProto) -> ModelProto:
    """The original's nodes behind the candidate's inputs."""
    relaxed = deepcopy(original)
    for graph in all_graphs(relaxed.graph):
        graph.ClearField("value_info")
        inner_inputs = () if graph is relaxed.graph else graph.input
        for value in (*inner_inputs, *graph.output):
            if value.type.HasField("tensor_type"):
                for dim in value.type.tensor_type.shape.dim:
                    dim.Clear()
    for ours, theirs in zip(fed_inputs(relaxed.graph), fed_inputs(candidate.graph), strict=True):
        ours.type.CopyFrom(theirs.type)
    return relaxed


def _broken_output_shape(model: ModelProto, trial: Trial) -> str | None:
    for output, value in zip(model.graph.output, trial.expected, strict=True):
        dims = dimensions(output.type)
        if dims is None or not isinstance(value, np.ndarray):
            continue
        sizes = zip(dims, value.shape, strict=False)
        if any(isinstance(dim, int) and dim != size for dim, size in sizes):
            return (
                f"output {output.name} is declared as {format_shape(dims)}, "
                f"but has shape {list(value.shape)} at another input size"
            )
    return None
