"""`optimize`, as Python calls it."""

import os
import warnings
from collections.abc import Sequence
from copy import deepcopy
from inspect import signature
from typing import Any

from onnx import ModelProto

from onnx_conformance import files
from onnx_conformance.files.external import embed_all
from onnx_conformance.optimizing import pipeline
from onnx_conformance.optimizing.job import Job
from onnx_conformance.options.groups import StepOptions
from onnx_conformance.options.keywords import keywords_of
from onnx_conformance.options.texts import names
from onnx_conformance.oracle.settings import Checks


class StepLeftOut(UserWarning):
    """A transform or optimizer failed, was unsound, could not be verified or grew the model."""


@keywords_of(StepOptions, Checks)
def optimize(
    model: ModelProto | str | os.PathLike[str],
    passes: str | Sequence[str] | None = None,
    verify: bool = True,
    **options: Any,
) -> ModelProto:
    """A new, optimized model that holds all its tensors; by default through `simplify`.

    A step that raises, hangs, is unsound or cannot be verified is left out, with a `StepLeftOut`
    warning. The keywords are the options of `onnx-conformance optimize`, whose `--help`
    describes them. `explain` is a function that takes a line.
    """
    signature(optimize).bind_partial(**options)  # Refuses a misspelt keyword.
    specs = options.get("optimizers", ())
    job = Job.among(
        options,
        passes=names([passes]) if isinstance(passes, str) else passes,
        verify=verify,
        optimizers=[specs] if isinstance(specs, str) else specs,
        checks=Checks.among(options).checked(),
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
