"""Runs that hold a candidate to what its inputs declare: defaults and freed axes."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np
from onnx import ModelProto

from onnx_conformance import files
from onnx_conformance.errors import UsageError
from onnx_conformance.oracle.arrays import is_float
from onnx_conformance.oracle.inputs.trials import Trial, Trials
from onnx_conformance.oracle.interface import dimensions, fed_inputs, format_shape
from onnx_conformance.oracle.request import Feed, InterfaceChange, Settings
from onnx_conformance.oracle.subject import Subject
from onnx_conformance.verdict import Verdict
from onnx_conformance.walk import all_graphs

_RESIZINGS: tuple[Callable[[int], int], ...] = (
    lambda size: size + 1,
    lambda size: 2 * size,
    lambda size: size + 32,
    lambda size: 3 * size,
)
_SIZES_TO_SEE = 2


def overriding_feeds(model: ModelProto, feed: Feed) -> Iterator[tuple[str, Feed]]:
    """The feed with other values for one initializer that is listed as an input, for each."""
    listed = {value.name for value in model.graph.input}
    for tensor in model.graph.initializer:
        if tensor.name in listed and not (value := files.tensor_array(tensor)).dtype.hasobject:
            if is_float(value.dtype):
                other = value * 1.5 + 0.25
            else:
                other = ~value if value.dtype == np.bool_ else value + 1
            yield tensor.name, {**feed, tensor.name: np.asarray(other, value.dtype)}


def freed_axes_fault(
    original: Subject,
    candidate: Subject,
    settings: Settings,
    feed: Feed,
    compare: Callable[[Subject, Feed], Verdict],
) -> Verdict | None:
    """The candidate must run at other sizes, and match the original's nodes where these do too."""
    relaxed = _without_shapes(original.model, candidate.model)
    seen, reason = 0, ""
    for n, resize in enumerate(_RESIZINGS):
        shapes = {
            name: _resized(feed[name].shape, axes, resize)
            for name, axes in settings.interface.freed.items()
            if name in feed
        }
        resized = replace(settings, input_shapes=shapes, feeds=(), interface=InterfaceChange())
        try:
            trials = Trials(candidate, resized)
            trial = next(iter(trials), None)
        except UsageError as error:  # The sizes clash with a symbol, or are too large.
            reason = reason or str(error)
            continue
        if trial is None:
            reason = reason or f"at {shapes}: {trials.rejection}"
            continue
        if fault := _broken_output_shape(candidate.model, trial):
            return Verdict("shape", fault, inputs=trial.feed)
        verdict = compare(original.with_model(relaxed, f"resized {n}"), trial.feed)
        if verdict.is_fault:
            return verdict
        if (seen := seen + 1) == _SIZES_TO_SEE:
            break
    return None if seen else Verdict("invalid", f"the result runs at no other size: {reason}")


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
