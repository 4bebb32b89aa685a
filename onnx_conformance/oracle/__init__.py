"""Says whether two models are the same. All that may crash runs in a kept child process."""

import math
import os
from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from onnx import ModelProto

from onnx_conformance import files
from onnx_conformance.errors import UsageError
from onnx_conformance.oracle.ranges import checked_ranges, require_fit
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.oracle.settings import (
    DEFAULT_MIN_SNR,
    Feed,
    InterfaceChange,
    OptimizedSession,
    Request,
    Settings,
)
from onnx_conformance.oracle.speed import speed_of
from onnx_conformance.oracle.supervisor import ask
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.adapters import Adapters
from onnx_conformance.protos.declarations import keeps_listed_initializers
from onnx_conformance.runtimes.spec import Runtime, Spec, find_runtime

__all__ = [
    "InterfaceChange",
    "assert_equivalent",
    "compare",
    "output_shapes",
    "outputs_of",
    "sample_inputs",
    "why_unrunnable",
]

AnyPath = str | os.PathLike[str]
Model = ModelProto | AnyPath
Inputs = AnyPath | Feed | Sequence[Feed]


def compare(
    before: Model,
    after: Model | None = None,
    *,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    input_ranges: Mapping[str, tuple[float, float]] | None = None,
    sizes: Mapping[str, tuple[int, int]] | None = None,
    inputs: Inputs | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    custom_op_libraries: Sequence[AnyPath] = (),
    strict_initializers: bool | None = None,
    interface: InterfaceChange | None = None,
    seed: int = 0,
    locate: bool = True,
    allow: Collection[str] = (),
    lossy: bool = False,
    min_snr: float | None = DEFAULT_MIN_SNR,
    op_definitions: AnyPath | None = None,
    adapt: Adapters | None = None,
    time_limit: float | None = None,
    session: OptimizedSession | None = None,
    runtime: Spec | Runtime | None = None,
    runtime_python: AnyPath | None = None,
    runtime_timeout: float | None = None,
    speed: bool = False,
) -> Verdict:
    """Judge `after` against `before`. The verdict is true only where it is `equal`.

    `input_shapes` and `inputs` replace the generated inputs of the whole models. `input_ranges`
    and `sizes` say what the model is for, both ends included. `rtol` and `atol` allow more than
    rounding explains. With `locate=False`, a fault has no `first_difference`.

    `allow` names policies, and `adapt` spells out a change of interface. `lossy` allows the
    rounding of the result's number formats, down to an output's signal-to-noise ratio of `min_snr`
    decibels. Past `time_limit` seconds the verdict is `undecided`.

    With a `runtime`, that must also compute for `after` what onnxruntime does; without `after`,
    for `before`. `speed` times both, and adds that to the verdict's evidence.
    """
    if not isinstance(runtime, Runtime):
        runtime = find_runtime(runtime, runtime_python, runtime_timeout)
    if after is None and runtime is None:
        raise UsageError("give a second model, or a runtime on which to judge the first")
    if time_limit is not None and not time_limit > 0:
        raise UsageError(f"the time limit must be more than 0 seconds, not {time_limit:g}")
    if min_snr is not None and not min_snr < math.inf:
        raise UsageError(f"the least SNR must be a number of decibels, not {min_snr}")
    rules = Rules.of(
        rtol, atol, custom_op_libraries, strict_initializers, allow, lossy, op_definitions
    ).with_policies(runtime.allow if runtime else (), False)
    settings = Settings(
        **vars(rules),
        input_shapes=input_shapes or {},
        input_ranges=checked_ranges(input_ranges, whole=False),
        sizes=checked_ranges(sizes, whole=True),
        min_snr=min_snr,
        interface=interface or InterfaceChange(),
        seed=seed,
        locate=locate,
        adapt=adapt or Adapters(),
        time_limit=time_limit,
        session=session,
        runtime=runtime,
    )
    return _judge([before] if after is None else [before, after], inputs, settings, speed)


def assert_equivalent(before: Model, after: Model | None = None, **options: object) -> None:
    """Raise an AssertionError unless `compare`, with the same options, says `equal`."""
    __tracebackhide__ = True
    verdict = compare(before, after, **options)  # type: ignore[arg-type]
    if not verdict:
        raise AssertionError(verdict.message)


def why_unrunnable(
    model: Model, *, inputs: Inputs | None = None, rules: Rules = Rules()
) -> str | None:
    """None where the model passes the full checker, loads and runs on at least one input."""
    verdict = _judge([model], inputs, Settings(**vars(rules)))
    return None if verdict else verdict.detail


def sample_inputs(model: Model, rules: Rules = Rules()) -> Feed | None:
    """The first generated input that the model accepts, if there is one."""
    return _judge([model], None, Settings(**vars(rules))).inputs


def output_shapes(model: Model, rules: Rules = Rules()) -> list[tuple[int, ...] | None]:
    """On the first generated input. Empty where it does not run, and None for what is no tensor."""
    return [getattr(it, "shape", None) for it in outputs_of(model, None, rules)]


def outputs_of(model: Model, inputs: Feed | None, rules: Rules = Rules()) -> list[Any]:
    """On these inputs, or else on the first generated ones. Empty where it does not run."""
    return list(_judge([model], inputs, Settings(**vars(rules))).evidence.get("outputs", ()))


def _judge(
    models: Sequence[Model], inputs: Inputs | None, settings: Settings, speed: bool = False
) -> Verdict:
    """One model's weights are put aside before the next is read."""
    try:
        with files.WeightStash() as stash:
            original = stash.lighten(_load(models[0]))
            others = (stash.lighten(_load(it, require_opset=False)) for it in models[1:])
            candidate = next(others, None)
            fed = _as_fed(original, candidate, settings.adapt)
            settings = replace(
                settings,
                feeds=() if inputs is None else _feeds(inputs, fed),
                # Settled now, since adapters and definitions may add initializers of their own.
                strict_initializers=keeps_listed_initializers(
                    original.graph, settings.strict_initializers
                ),
            )
            require_fit(fed.graph, settings)
            verdict = ask(request := Request(original, candidate, settings))
            if speed:
                verdict.evidence = {**verdict.evidence, "speed": speed_of(request, verdict)}
            return verdict
    except MemoryError:
        return Verdict("undecided", "there is not enough memory to compare the models")


def _load(model: Model, require_opset: bool = True) -> ModelProto:
    if isinstance(model, ModelProto):
        return model
    if not isinstance(model, str | os.PathLike):
        raise UsageError(f"a model is a ModelProto or a path, not {type(model).__name__}")
    return files.load_model(model, require_opset=require_opset)


def _as_fed(original: ModelProto, candidate: ModelProto | None, adapt: Adapters) -> ModelProto:
    """The original, but an input that the result preprocesses is given in the result's form."""
    if candidate is None or not adapt.preprocess:
        return original
    fed, theirs = deepcopy(original), {it.name: it for it in candidate.graph.input}
    for value in fed.graph.input:
        if value.name in adapt.preprocess and value.name in theirs:
            value.CopyFrom(theirs[value.name])
    return fed


def _feeds(inputs: Inputs, model: ModelProto) -> Sequence[Feed]:
    if isinstance(inputs, str | os.PathLike):
        return files.load_inputs(inputs, model)
    return [dict(inputs)] if isinstance(inputs, Mapping) else [dict(feed) for feed in inputs]
