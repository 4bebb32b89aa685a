"""The order of the steps: the named transforms first, then the optimizers side by side."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from onnx import ModelProto

from onnx_conformance import files
from onnx_conformance.errors import UsageError
from onnx_conformance.files.limits import KIB
from onnx_conformance.optimizers import REFERENCE, open_optimizer
from onnx_conformance.optimizers.reference import ReferenceOptimizer
from onnx_conformance.optimizing.job import Growth, Job, OptimizedModel
from onnx_conformance.optimizing.others import run_optimizer
from onnx_conformance.optimizing.reference import Rewriting, plans_for
from onnx_conformance.optimizing.verifier import Verifier
from onnx_conformance.protos.declarations import keeps_listed_initializers
from onnx_conformance.protos.walk import operators

Alternative = Callable[[ModelProto], OptimizedModel]
# A result has grown where it is larger by both; a few folded constants stay below that.
_GROWTH_SHARE, _GROWTH_BYTES = 0.1, 64 * KIB


def run(original: ModelProto, job: Job, stash: files.WeightStash) -> OptimizedModel:
    """The last sound model, and the steps left out on the way. `original` is not changed.

    The result may keep weights in `stash`.
    """
    if (timeout := job.optimizer_timeout) is not None and not timeout > 0:
        raise UsageError(f"the timeout must be more than 0 seconds, not {timeout:g}")
    # Settled on the original, since each step changes which initializers are listed.
    is_strict = keeps_listed_initializers(original.graph, job.options.strict_initializers)
    job = replace(job, checks=replace(job.checks, strict_initializers=is_strict))
    plans = plans_for(job)
    transforms = {name for plan in plans for name in plan.passes()}
    outcome = OptimizedModel(original)
    with ExitStack() as workers:
        verify = Verifier(original, job, transforms, stash)
        # All are opened first, so that a misspelt name costs no work.
        specs = dict.fromkeys(job.optimizers or [REFERENCE])
        alternatives = {spec: _alternative(spec, job, verify, workers, stash) for spec in specs}
        for plan in plans:
            _advance(outcome, Rewriting(outcome.model, plan, job, verify).run())
        _advance(outcome, _smallest(alternatives, outcome.model, job))
    return outcome


def _alternative(
    spec: str, job: Job, verify: Verifier, workers: ExitStack, stash: files.WeightStash
) -> Alternative:
    if spec != REFERENCE:
        job.progress(f"starting {spec}")
        optimizer = open_optimizer(spec, job.optimizer_python, job.optimizer_timeout)
        workers.callback(optimizer.close)
        return partial(run_optimizer, optimizer, job=job, verify=verify, stash=stash)
    if job.passes is None and job.preset is None:
        return lambda model: Rewriting(model, ReferenceOptimizer(), job, verify).run()
    return OptimizedModel  # The reference has run already, as it was told to.


def _smallest(alternatives: dict[str, Alternative], model: ModelProto, job: Job) -> OptimizedModel:
    """Of the sound results that did not grow, that with the fewest operators, and then bytes."""
    best, best_size, start = OptimizedModel(model), None, files.stored_size(model)
    for spec, alternative in alternatives.items():
        entry = alternative(model)
        best.left_out += entry.left_out
        if entry.left_out and not entry.kept:
            continue
        count, size = len(operators(entry.model)), files.stored_size(entry.model)
        if len(alternatives) > 1:
            best.operators_by_optimizer[spec] = count
        if not job.allow_growth and size - start > max(_GROWTH_SHARE * start, _GROWTH_BYTES):
            best.grown.append(Growth(spec, start, size))
        elif best_size is None or (count, size) < best_size:
            best.model, best.kept, best_size = entry.model, entry.kept, (count, size)
            best.optimizer, best.outputs = entry.optimizer, entry.outputs
    return best


def _advance(outcome: OptimizedModel, step: OptimizedModel) -> None:
    outcome.model = step.model
    outcome.kept += step.kept
    outcome.optimizer = step.optimizer
    outcome.left_out += step.left_out
    outcome.outputs = step.outputs if step.kept else outcome.outputs
    outcome.grown += step.grown
    outcome.operators_by_optimizer |= step.operators_by_optimizer
