"""Says whether two models are the same. All that may crash runs in a kept child process."""

import os
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from inspect import signature
from typing import Any

from onnx import ModelProto

from onnx_conformance import files
from onnx_conformance.errors import UsageError
from onnx_conformance.options.groups import RuntimeOptions
from onnx_conformance.options.keywords import keywords_of
from onnx_conformance.oracle.ranges import require_fit
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.oracle.settings import Feed, InterfaceChange, Request, Settings
from onnx_conformance.oracle.speed import speed_of
from onnx_conformance.oracle.supervisor import ask
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.adapters import Adapters
from onnx_conformance.protos.declarations import keeps_listed_initializers
from onnx_conformance.runtimes.spec import Runtime, chosen_runtime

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


@keywords_of(RuntimeOptions, Settings, but="feeds")
def compare(before: Model, after: Model | None = None, **options: Any) -> Verdict:
    """Judge `after` against `before`. The verdict is true only where it is `equal`.

    The keywords are the options of `onnx-conformance compare`, whose `--help` describes them.
    With a `runtime`, that must also compute for `after` what onnxruntime does; without `after`,
    for `before`. `speed` times both, and adds that to the verdict's evidence.
    """
    signature(compare).bind_partial(**options)  # Refuses a misspelt keyword.
    if not isinstance(runtime := options.get("runtime"), Runtime):
        runtime = chosen_runtime(options)
    if after is None and runtime is None:
        raise UsageError("give a second model, or a runtime on which to judge the first")
    settings = Settings.among(options, runtime=runtime).checked()
    settings = settings.with_policies(runtime.allow if runtime else (), False)
    return _judge([before] if after is None else [before, after], settings)


def assert_equivalent(before: Model, after: Model | None = None, **options: Any) -> None:
    """Raise an AssertionError unless `compare`, with the same options, says `equal`."""
    __tracebackhide__ = True
    verdict = compare(before, after, **options)
    if not verdict:
        raise AssertionError(verdict.message)


def why_unrunnable(
    model: Model, *, inputs: Inputs | None = None, rules: Rules = Rules()
) -> str | None:
    """None where the model passes the full checker, loads and runs on at least one input."""
    verdict = _judge([model], Settings(**rules.keywords(), inputs=inputs))
    return None if verdict else verdict.detail


def sample_inputs(model: Model, rules: Rules = Rules()) -> Feed | None:
    """The first generated input that the model accepts, if there is one."""
    return _judge([model], Settings(**rules.keywords())).inputs


def output_shapes(model: Model, rules: Rules = Rules()) -> list[tuple[int, ...] | None]:
    """On the first generated input. Empty where it does not run, and None for what is no tensor."""
    return [getattr(it, "shape", None) for it in outputs_of(model, None, rules)]


def outputs_of(model: Model, inputs: Feed | None, rules: Rules = Rules()) -> list[Any]:
    """On these inputs, or else on the first generated ones. Empty where it does not run."""
    verdict = _judge([model], Settings(**rules.keywords(), inputs=inputs))
    return list(verdict.evidence.get("outputs", ()))


def _judge(models: Sequence[Model], settings: Settings) -> Verdict:
    """One model's weights are put aside before the next is read."""
    try:
        with files.WeightStash() as stash:
            original = stash.lighten(_load(models[0]))
            others = (stash.lighten(_load(it, require_opset=False)) for it in models[1:])
            candidate = next(others, None)
            fed = _as_fed(original, candidate, settings.adapt)
            settings = replace(
                settings,
                inputs=None,
                feeds=() if settings.inputs is None else _feeds(settings.inputs, fed),
                # Settled now, since adapters and definitions may add initializers of their own.
                strict_initializers=keeps_listed_initializers(
                    original.graph, settings.strict_initializers
                ),
            )
            require_fit(fed.graph, settings)
            verdict = ask(request := Request(original, candidate, settings))
            if settings.speed:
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
