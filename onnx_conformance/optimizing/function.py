"""`optimize`, as Python calls it."""

import os
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import deepcopy
from typing import Any

from onnx import ModelProto

from onnx_conformance import files
from onnx_conformance.files.external import embed_all
from onnx_conformance.optimizing import pipeline
from onnx_conformance.optimizing.job import Job
from onnx_conformance.oracle.settings import DEFAULT_MIN_SNR
from onnx_conformance.protos.adapters import Adapters


class StepLeftOut(UserWarning):
    """A transform or optimizer failed, was unsound, could not be verified or grew the model."""


def optimize(
    model: ModelProto | str | os.PathLike[str],
    passes: str | Sequence[str] | None = None,
    verify: bool = True,
    *,
    preset: str | None = None,
    dynamic: Mapping[str, Sequence[int]] | None = None,
    optimizers: str | Sequence[str] = (),
    optimizer_python: str | os.PathLike[str] | None = None,
    optimizer_timeout: float | None = None,
    allow_growth: bool = False,
    explain: Callable[[str], None] | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    input_ranges: Mapping[str, tuple[float, float]] | None = None,
    sizes: Mapping[str, tuple[int, int]] | None = None,
    inputs: Any = None,
    rtol: float | None = None,
    atol: float | None = None,
    custom_op_libraries: Sequence[str | os.PathLike[str]] = (),
    strict_initializers: bool | None = None,
    seed: int = 0,
    allow: Collection[str] = (),
    lossy: bool = False,
    min_snr: float | None = DEFAULT_MIN_SNR,
    op_definitions: str | os.PathLike[str] | None = None,
    adapt: Adapters | None = None,
    time_limit: float | None = None,
) -> ModelProto:
    """A new, optimized model that holds all its tensors; by default through `simplify`.

    A step that raises, hangs, is unsound or cannot be verified is left out, with a `StepLeftOut`
    warning. The keywords from `input_shapes` on are those of `compare`.
    """
    job = Job(
        passes=split_names(passes) if isinstance(passes, str) else passes,
        preset=preset,
        dynamic=dynamic or {},
        optimizers=[optimizers] if isinstance(optimizers, str) else optimizers,
        python=optimizer_python,
        timeout=optimizer_timeout,
        verify=verify,
        allow_growth=allow_growth,
        explain=explain,
        checks={
            "input_shapes": input_shapes,
            "input_ranges": input_ranges,
            "sizes": sizes,
            "inputs": inputs,
            "rtol": rtol,
            "atol": atol,
            "custom_op_libraries": custom_op_libraries,
            "strict_initializers": strict_initializers,
            "seed": seed,
            "allow": allow,
            "lossy": lossy,
            "min_snr": min_snr,
            "op_definitions": op_definitions,
            "adapt": adapt,
            "time_limit": time_limit,
        },
    )
    with files.WeightStash() as stash:
        original = stash.adopt(model) if isinstance(model, ModelProto) else files.load_model(model)
        outcome = pipeline.run(original, job, stash)
        result = deepcopy(original) if outcome.model is model else outcome.model
        embed_all(result)
    for step in outcome.left_out:
        advice = "" if step.verdict.is_fault else " (verify=False keeps it unverified)"
        warnings.warn(f"{step}{advice}", StepLeftOut, stacklevel=2)
    for growth in () if outcome.kept else outcome.grown:
        warnings.warn(f"{growth} (allow_growth=True keeps it)", StepLeftOut, stacklevel=2)
    return result


def split_names(text: str) -> list[str]:
    return text.replace(",", " ").split()
