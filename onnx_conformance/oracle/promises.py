"""Runs that hold a candidate to what its inputs declare: defaults and freed axes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace

import numpy as np
from onnx import ModelProto

from onnx_conformance import files
from onnx_conformance.errors import UsageError
from onnx_conformance.oracle.arrays import is_float
from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.inputs.trials import Trial, Trials
from onnx_conformance.oracle.interface import dimensions, fed_inputs, format_shape
from onnx_conformance.oracle.request import Feed, InterfaceChange, Settings
from onnx_conformance.oracle.stages import StageFailed
from onnx_conformance.oracle.subject import Subject
from onnx_conformance.verdict import Verdict
from onnx_conformance.walk import all_graphs

_RESIZINGS: tuple[Callable[[int], int], ...] = (
    lambda size: size + 1,
    lambda size: 2 * size,
    lambda size: size + 32,
)


def initializer_fault(comparison: Comparison) -> Verdict | None:
    """An initializer that is still listed as an input may have been folded all the same."""
    if not comparison.settings.strict_initializers:
        return None
    for name, feed in _overriding_feeds(comparison.original.model, comparison.agreed[0]):
        with suppress(StageFailed):
            fault = comparison.fault_on(Trial(feed, comparison.original.run(feed)))
            if fault is not None:
                detail = f"input {name} no longer overrides its initializer: {fault.detail}"
                return Verdict("interface", detail, fault.first_difference, feed)
    return None


def _overriding_feeds(model: ModelProto, feed: Feed) -> Iterator[tuple[str, Feed]]:
    """The feed with other values for one initializer that is listed as an input, for each."""
    listed = {value.name for value in model.graph.input}
    for tensor in model.graph.initializer:
        if tensor.name in listed and not (value := files.tensor_array(tensor)).dtype.hasobject:
            if is_float(value.dtype):
                other = value * 1.5 + 0.25
            else:
                other = ~value if value.dtype == np.bool_ else value + 1
            yield tensor.name, {**feed, tensor.name: np.asarray(other, value.dtype)}


def freed_axes_fault(comparison: Comparison) -> Verdict | None:
    """The candidate must run at other sizes, and match the original's nodes where these do too."""
    original, candidate, settings = comparison.original, comparison.candidate, comparison.settings
    if not settings.interface.freed:
        return None
    relaxed = original.with_model(_without_shapes(original.model, candidate.model), "resized")
    plain = replace(settings, input_shapes={}, feeds=(), interface=InterfaceChange(), locate=False)
    feed, rejections = comparison.agreed[0], []
    for resize in _RESIZINGS:
        shapes = {
            name: _resized(feed[name].shape, axes, resize)
            for name, axes in settings.interface.freed.items()
            if name in feed
        }
        trial = _first_trial(candidate, replace(plain, input_shapes=shapes))
        if isinstance(trial, str):
            rejections.append(f"at {shapes}: {trial}")
        elif fault := _broken_output_shape(candidate.model, trial):
            return Verdict("shape", fault, inputs=trial.feed)
        else:
            verdict = Comparison(relaxed, candidate, replace(plain, feeds=[trial.feed])).verdict()
            if verdict.is_fault:
                return verdict
    if len(rejections) == len(_RESIZINGS):
        return Verdict("invalid", f"the result runs at no other size; {rejections[0]}")
    return None


def _first_trial(model: Subject, settings: Settings) -> Trial | str:
    """An input that the model accepts, or why there is none."""
    try:
        trials = Trials(model, settings)
        return next(iter(trials), None) or trials.rejection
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
