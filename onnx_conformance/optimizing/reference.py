"""Runs the reference transforms, and reruns them without each one that fails."""

from collections.abc import Sequence
from dataclasses import replace

from onnx import ModelProto

from onnx_conformance.bisection import PassResult, passes_at_fault
from onnx_conformance.optimizers import OptimizerFailed
from onnx_conformance.optimizers.reference import ReferenceOptimizer
from onnx_conformance.optimizing.job import DroppedStep, Job, OptimizedModel
from onnx_conformance.optimizing.verifier import FREES_DIMS, Verifier
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.rewrite.driver import Decision, Explain

DEFAULT_TIMEOUT = 600
_MOST_TIMEOUTS = 3
"""After so many it is the model that is slow, not one transform."""
_UNSOUND = "unsound"


def plans_for(job: Job) -> list[ReferenceOptimizer]:
    """What runs before any optimizer does."""
    plans = []
    # It goes first: afterwards the old sizes would have been folded into constants.
    if job.dynamic and FREES_DIMS not in (job.passes or ()):
        plans.append(ReferenceOptimizer([FREES_DIMS]))
    if job.passes is not None:
        plans.append(ReferenceOptimizer(job.passes))
    if job.preset is not None:
        plans.append(ReferenceOptimizer(preset=job.preset))
    return plans


class Rewriting:
    """One plan on one sound model."""

    def __init__(
        self, model: ModelProto, plan: ReferenceOptimizer, job: Job, verify: Verifier
    ) -> None:
        self._model = model
        self._plan = plan
        self._job = job
        self._verify = verify
        self._enabled = plan.passes()
        self._explanation: list[Decision] = []

    def run(self) -> OptimizedModel:
        outcome = OptimizedModel(self._model)
        while sum(step.verdict == "timeout" for step in outcome.left_out) < _MOST_TIMEOUTS:
            result = self._attempt()
            if isinstance(result, OptimizedModel):
                outcome = replace(
                    result, kept=[self._name(outcome.left_out)], left_out=outcome.left_out
                )
                break
            outcome.left_out.append(result)
            if result.step not in self._enabled or len(self._enabled) == 1:
                break
            self._enabled.remove(result.step)
        if self._job.explain is not None:
            for decision in self._explanation:
                self._job.explain(str(decision))
        return outcome

    def _name(self, left_out: list[DroppedStep]) -> str:
        if self._plan.transforms is not None:
            return ", ".join(self._enabled)
        names = ", ".join(step.step for step in left_out)
        return f"{self._plan} without {names}" if names else str(self._plan)

    def _attempt(self) -> OptimizedModel | DroppedStep:
        self._job.progress(f"rewriting with {self._plan}")
        self._explanation.clear()  # Only the last attempt tells of the model that is written.
        listens = self._job.explain is not None or FREES_DIMS in self._enabled
        explain = self._explanation.append if listens else None
        result = self._apply(self._model, self._enabled, explain)
        if isinstance(result, DroppedStep):
            return result
        if reason := self._why_dims_stay_fixed():
            return DroppedStep(FREES_DIMS, Verdict("invalid", reason))
        self._job.progress("verifying")
        if verdict := self._verify(result):
            return OptimizedModel(result, outputs=verdict.evidence.get("outputs", ()))
        if verdict.is_fault or verdict.first_difference is not None:
            return DroppedStep(self._transform_at_fault(), verdict)
        return DroppedStep(str(self._plan), verdict)

    def _why_dims_stay_fixed(self) -> str | None:
        """Other refusals only miss a rewrite; this one denies the user the interface asked for."""
        refusals = (it.refusal for it in self._explanation if it.transform == FREES_DIMS)
        return next(filter(None, refusals), None)

    def _apply(
        self, model: ModelProto, enabled: Sequence[str], explain: Explain | None = None
    ) -> ModelProto | DroppedStep:
        timeout = self._job.optimizer_timeout or DEFAULT_TIMEOUT
        reference = replace(self._plan, options=self._job.options, explain=explain, timeout=timeout)
        try:
            return reference(model, enabled)
        except OptimizerFailed as failure:
            return DroppedStep(failure.guilty_pass or str(reference), failure.verdict)

    def _transform_at_fault(self) -> str:
        """The whole plan, where bisection blames none of its transforms."""
        if len(self._enabled) == 1:
            return self._enabled[0]
        blame = passes_at_fault(self._model, self._enabled, _UNSOUND, self._trial)
        return blame.passes[-1] if blame and blame.passes else str(self._plan)

    def _trial(self, model: ModelProto, names: Sequence[str]) -> PassResult:
        self._job.progress(f"looking for the unsound transform: trying {len(names)} of them")
        result = self._apply(model, names)
        if isinstance(result, DroppedStep):
            return PassResult(_UNSOUND, None)
        return PassResult(None if self._verify(result) else _UNSOUND, result)
