"""Says whether two models are the same. All that may crash runs in a kept child process."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from onnx import ModelProto

from onnx_conformance import files
from onnx_conformance.errors import UsageError
from onnx_conformance.oracle.settings import Feed, InterfaceChange, Request, Settings
from onnx_conformance.oracle.supervisor import ask
from onnx_conformance.oracle.verdict import Verdict

__all__ = ["InterfaceChange", "assert_equivalent", "compare", "sample_inputs", "why_unrunnable"]

AnyPath = str | os.PathLike[str]
Model = ModelProto | AnyPath
Inputs = AnyPath | Feed | Sequence[Feed]


def compare(
    before: Model,
    after: Model,
    *,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    inputs: Inputs | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    custom_op_libraries: Sequence[AnyPath] = (),
    strict_initializers: bool = False,
    interface: InterfaceChange | None = None,
    seed: int = 0,
    locate: bool = True,
) -> Verdict:
    """Judge `after` against `before`. The verdict is true only where it is `equal`.

    `input_shapes` and `inputs` replace what would be derived from the graph. `rtol` and `atol`
    allow more than rounding explains. With `locate=False` only the outputs are looked at: there
    is no `first_difference`, and a difference that the outputs hide goes unnoticed.
    """
    original = _load(before)
    settings = Settings(
        input_shapes=input_shapes or {},
        feeds=_feeds(inputs, original),
        rtol=_tolerance("rtol", rtol),
        atol=_tolerance("atol", atol),
        custom_op_libraries=[_library(path) for path in custom_op_libraries],
        strict_initializers=strict_initializers,
        interface=interface or InterfaceChange(),
        seed=seed,
        locate=locate,
    )
    return ask(Request(original, _load(after, require_opset=False), settings))


def assert_equivalent(before: Model, after: Model, **options: object) -> None:
    """Raise an AssertionError unless `compare`, with the same options, says `equal`."""
    __tracebackhide__ = True
    verdict = compare(before, after, **options)  # type: ignore[arg-type]
    if not verdict:
        raise AssertionError(verdict.message)


def why_unrunnable(model: Model, *, inputs: Inputs | None = None) -> str | None:
    """None where the model passes the full checker, loads and runs on at least one input."""
    proto = _load(model)
    verdict = ask(Request(proto, None, Settings(feeds=_feeds(inputs, proto))))
    return None if verdict else verdict.detail


def sample_inputs(model: Model) -> Feed | None:
    """The first generated input that the model accepts, if there is one."""
    return ask(Request(_load(model), None, Settings())).inputs


def _load(model: Model, require_opset: bool = True) -> ModelProto:
    if isinstance(model, ModelProto):
        return files.adopt(model)
    if not isinstance(model, str | os.PathLike):
        raise UsageError(f"a model is a ModelProto or a path, not {type(model).__name__}")
    return files.load_model(model, require_opset=require_opset)


def _feeds(inputs: Inputs | None, model: ModelProto) -> Sequence[Feed]:
    if inputs is None:
        return ()
    if isinstance(inputs, str | os.PathLike):
        return files.load_inputs(inputs, model)
    return [dict(inputs)] if isinstance(inputs, Mapping) else [dict(feed) for feed in inputs]


def _tolerance(name: str, value: float | None) -> float | None:
    if value is not None and not 0 <= value < math.inf:
        raise UsageError(f"{name} must be a finite number that is not negative, not {value}")
    return value


def _library(path: AnyPath) -> str:
    if not Path(path).is_file():
        raise UsageError(f"{path}: no such custom operator library")
    return str(Path(path).absolute())
