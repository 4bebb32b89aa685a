"""Runs the reference transforms, and reruns them without each one that fails."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import chain

from onnx import ModelProto

from onnx_conformance import rewrite
from onnx_conformance.errors import UsageError
from onnx_conformance.optimizing.job import Job, LeftOut, Optimized
from onnx_conformance.optimizing.verifier import FREES_DIMS, Verifier
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.process.deadline import OutOfTime, deadline

DEFAULT_PRESET = "simplify"
DEFAULT_TIMEOUT = 600
_MOST_TIMEOUTS = 3
"""After so many it is the model that is slow, not one transform."""
_MOST_ENABLERS = 8


@dataclass(frozen=True)
class Plan:
    """Named transforms, or else a preset."""

    passes: Sequence[str] | None = None
    preset: str = DEFAULT_PRESET

    @property
    def transforms(self) -> list[str]:
        return list(dict.fromkeys(chain.from_iterable(rewrite.plan(self.passes, self.preset))))

    def __str__(self) -> str:
        return f"the preset {self.preset}" if self.passes is None else ", ".join(self.passes)


def plans_for(job: Job) -> list[Plan]:
    """What runs before any optimizer does."""
    plans = []
    # It goes first: afterwards the old sizes would have been folded into constants.
    if job.dynamic and FREES_DIMS not in (job.passes or ()):
        plans.append(Plan([FREES_DIMS]))
    if job.passes is not None:
        plans.append(Plan(job.passes))
    if job.preset is not None:
        plans.append(Plan(preset=job.preset))
    return plans


class Rewriting:
    """One plan on one sound model."""

    def __init__(self, model: ModelProto, plan: Plan, job: Job, verify: Verifier) -> None:
        self._model = model
        self._plan = plan
        self._job = job
        self._verify = verify
        self._enabled = plan.transforms
        self._explanation: list[str] = []

    def run(self) -> Optimized:
        outcome = Optimized(self._model)
        while sum(step.verdict == "timeout" for step in outcome.left_out) < _MOST_TIMEOUTS:
            result = self._attempt()
            if isinstance(result, ModelProto):
                outcome.model, outcome.kept = result, [self._name(outcome.left_out)]
                break
            outcome.left_out.append(result)
            if result.step not in self._enabled or len(self._enabled) == 1:
                break
            self._enabled.remove(result.step)
        if self._job.explain is not None:
            for line in self._explanation:
                self._job.explain(line)
        return outcome

    def _name(self, left_out: list[LeftOut]) -> str:
        if self._plan.passes is not None:
            return ", ".join(self._enabled)
        names = ", ".join(step.step for step in left_out)
        return f"{self._plan} without {names}" if names else str(self._plan)

    def _attempt(self) -> ModelProto | LeftOut:
        self._job.progress(f"rewriting with {self._plan}")
        self._explanation.clear()  # Only the last attempt tells of the model that is written.
        listens = self._job.explain is not None or FREES_DIMS in self._enabled
        explain = self._explanation.append if listens else None
        result = self._apply(self._model, self._enabled, explain)
        if isinstance(result, LeftOut):
            return result
        if reason := self._why_dims_stay_fixed():
            return LeftOut(FREES_DIMS, Verdict("invalid", reason))
        self._job.progress("verifying")
        if verdict := self._verify(result):
            return result
        if verdict.is_fault or verdict.first_difference is not None:
            return LeftOut(self._guilty_transform(), verdict)
        return LeftOut(str(self._plan), verdict)

    def _why_dims_stay_fixed(self) -> str | None:
        """Other refusals only miss a rewrite; this one denies the user the interface asked for."""
        refusals = (it for it in self._explanation if it.startswith(f"{FREES_DIMS}: refused"))
        return next((line.split(": ", 2)[-1] for line in refusals), None)

    def _apply(
        self,
        model: ModelProto,
        enabled: Collection[str],
        explain: Callable[[str], None] | None = None,
    ) -> ModelProto | LeftOut:
        plan = self._plan
        try:
            with deadline(self._job.timeout or DEFAULT_TIMEOUT):
                return rewrite.apply(
                    model,
                    plan.passes,
                    preset=plan.preset,
                    options=self._job.options,
                    explain=explain,
                    without=set(plan.transforms).difference(enabled),
                )
        except UsageError:
            raise
        except rewrite.TransformFailed as error:
            if error.__cause__ is None:  # The driver stopped it.
                return LeftOut(error.transform, Verdict("timeout", f"it was {error.reason}"))
            return LeftOut(error.transform, _verdict_on(error.__cause__))
        except Exception as error:
            return LeftOut(str(plan), _verdict_on(error))

    def _guilty_transform(self) -> str:
        """Bisect for the transform that makes a sound model unsound.

        The first that tips the result over may only prepare the ground for an earlier one. Its
        own result is then sound, and the search goes on from there.
        """
        model, suspects = self._model, self._enabled
        if len(suspects) == 1:
            return suspects[0]
        if not self._is_sound(self._apply(model, [])):
            return str(self._plan)
        for _ in range(_MOST_ENABLERS):
            suspects = self._shortest_unsound_prefix(model, suspects)
            prepared = self._apply(model, suspects[:-1])
            if isinstance(prepared, LeftOut):
                break
            alone = self._apply(prepared, suspects[-1:])
            if isinstance(alone, LeftOut) or not self._is_sound(alone):
                break
            if self._is_sound(self._apply(alone, suspects)):
                break  # It takes this very order to go wrong.
            model = alone
        return suspects[-1]

    def _shortest_unsound_prefix(self, model: ModelProto, names: list[str]) -> list[str]:
        def is_unsound(count: int) -> bool:
            self._job.progress(f"looking for the unsound transform: trying the first {count}")
            return not self._is_sound(self._apply(model, names[:count]))

        return names[: bisect_left(range(len(names)), True, lo=1, key=is_unsound)]

    def _is_sound(self, result: ModelProto | LeftOut) -> bool:
        return isinstance(result, ModelProto) and bool(self._verify(result))


def _verdict_on(error: BaseException) -> Verdict:
    if isinstance(error, OutOfTime):
        return Verdict("timeout", str(error))
    return Verdict("crash", f"it raised {type(error).__name__}: {error}")
