"""One case through one optimizer and the oracle."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import eq
from typing import Any

from onnx import ModelProto

from onnx_conformance import registry
from onnx_conformance.cases import Case
from onnx_conformance.optimizers import Optimizer, OptimizerFailed
from onnx_conformance.oracle import InterfaceChange, compare, why_unrunnable
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.adapters import Adapters
from onnx_conformance.registry.options import Options
from onnx_conformance.registry.seeds import seed_families
from onnx_conformance.results.cache import VerdictCache
from onnx_conformance.results.diagram import diagram_of
from onnx_conformance.results.result import Result
from onnx_conformance.results.second_opinion import (
    is_right_by_specification,
    runs_to_undeclared_shapes,
)

USER_MODELS = "user_models"
HUNT = "hunt"
RUNTIME_DEPARTS = "onnxruntime departs from the specification"
IsUnchanged = Callable[[ModelProto, ModelProto], bool]


@dataclass(frozen=True)
class Attempt:
    """What an optimizer made of a case, before the oracle has seen it."""

    optimizer: Optimizer
    """As it ran: for the reference, with the case's transforms and options."""
    transform: str
    case: Case
    rules: Rules
    """With the optimizer's own policies."""
    passes: Sequence[str] | None
    before: ModelProto
    after: ModelProto | None
    failure: OptimizerFailed | None

    def judged(
        self, cache: VerdictCache | None = None, is_unchanged: IsUnchanged | None = None
    ) -> "Judgement":
        """`is_unchanged` lets a search pass over what the optimizer left alone, unrun."""
        if is_unchanged is not None and self._is_untouched(is_unchanged):
            verdict = Verdict("equal", "unchanged")
        else:
            verdict = self._verdict(cache)
        return Judgement(**vars(self), verdict=verdict, cache=cache, is_unchanged=is_unchanged)

    def _is_untouched(self, is_unchanged: IsUnchanged = eq) -> bool:
        """An optimized session may compute otherwise, even where it saves the same model."""
        if self.after is None or self.optimizer.session(self.passes) is not None:
            return False
        return is_unchanged(self.before, self.after)

    def _verdict(self, cache: VerdictCache | None) -> Verdict:
        if self.failure is not None:
            verdict = self.failure.verdict
            reason = self._why_unfit(cache) if verdict.is_fault else None
            return verdict if reason is None else Verdict("undecided", reason)
        keywords = self.compare_keywords
        if self._is_untouched() and not keywords["interface"].pinned and not self._why_unfit(cache):
            return Verdict("equal", "unchanged")
        verdict = self._compared(cache, keywords)
        # An optimizer that keeps the interface has missed the rewrite, and broken nothing.
        if keywords["adapt"] and not verdict:
            verdict = self._compared(cache, keywords | {"adapt": Adapters()}) or verdict
        # An optimizer owes nothing to a generated model that is itself broken.
        is_generated = self.transform != USER_MODELS
        if verdict.is_fault and is_generated and (reason := self._why_unfit(cache)):
            return Verdict("undecided", f"the original is unfit: {reason}")
        if self.transform in (HUNT, *seed_families()) and self.is_the_runtimes_fault(verdict):
            return Verdict("undecided", RUNTIME_DEPARTS)
        return verdict

    def is_the_runtimes_fault(self, verdict: Verdict) -> bool:
        """Generated graphs stray into corners where a kernel, and not the optimizer, is wrong."""
        # The stored seeds' shapes were checked when they were selected.
        is_unchecked = self.transform == HUNT and verdict.is_fault and self.failure is None
        if is_unchecked and runs_to_undeclared_shapes(self.before, self.rules):
            return True
        is_session = self.optimizer.session(self.passes) is not None
        return is_right_by_specification(verdict, self.before, None if is_session else self.after)

    @property
    def compare_keywords(self) -> dict[str, Any]:
        options = self.case.options if self.optimizer.is_reference else Options()
        return {
            **self.rules.keywords(),
            "adapt": self.case.adapt,
            "min_snr": None,  # A case that is made to cancel falls below any floor.
            "interface": InterfaceChange(pinned=options.input_shapes, freed=options.dynamic),
            "session": self.optimizer.session(self.passes),
            # Our own cases are made to show a fault in their outputs. A real model may hide one.
            "locate": self.transform == USER_MODELS,
        }

    def _compared(self, cache: VerdictCache | None, keywords: dict[str, Any]) -> Verdict:
        assert self.after is not None
        if cache is None:
            return compare(self.before, self.after, **keywords)
        return cache.compare(self.before, self.after, keywords)

    def _why_unfit(self, cache: VerdictCache | None) -> str | None:
        if cache is None:
            return why_unrunnable(self.before, rules=self.rules)
        return cache.why_unrunnable(self.before, self.rules)


@dataclass(frozen=True)
class Judgement(Attempt):
    verdict: Verdict
    cache: VerdictCache | None = None
    is_unchanged: IsUnchanged | None = None

    @property
    def output(self) -> str:
        """What an optimizer that failed printed last, and its traceback."""
        return self.failure.output if self.failure and self.verdict.is_fault else ""

    @property
    def is_left_out(self) -> bool:
        return self.verdict == "undecided" and self.verdict.detail == RUNTIME_DEPARTS

    @property
    def structure(self) -> str | None:
        if self.case.expect is None or self.verdict.detail.startswith("declined"):
            return None
        # An expectation may rely on a valid model.
        if self.after is None or self.verdict == "invalid":
            return "missed"
        return "applied" if self.case.expect.is_met(self.after) else "missed"

    def again(self, model: ModelProto, passes: Sequence[str] | None = None) -> "Judgement":
        """Another model under this case's name, with these passes or else with all."""
        case = replace(self.case, source=model, expect=None)
        tried = attempt(self.optimizer, self.transform, case, self.rules, passes)
        return tried.judged(self.cache, self.is_unchanged)

    def result(self) -> Result:
        """Without evidence."""
        return Result(self.transform, self.case.name, self.verdict, self.structure)

    def result_with_evidence(self) -> Result:
        around = self.verdict.first_difference
        detail = self.verdict.detail
        if self.verdict == "equal" and self.case.expect is not None:
            detail = f"expected {self.case.expect.description}"
        return replace(
            self.result(),
            detail=detail,
            output=self.output or None,
            layers=self.verdict.evidence.get("layers"),
            before=diagram_of(self.before, around=around),
            after=None if self.after is None else diagram_of(self.after, around=around),
        )


def attempt(
    optimizer: Optimizer,
    transform: str,
    case: Case,
    rules: Rules = Rules(),
    passes: Sequence[str] | None = None,
) -> Attempt:
    transforms = [*case.after, transform] if transform in registry.transform_names() else None
    options = replace(case.options, strict_initializers=rules.strict_initializers)
    optimizer = optimizer.for_case(transforms, options)
    rules = rules.with_policies(optimizer.allow, optimizer.lossy)
    before = case.model()
    try:
        after, failure = optimizer(before, passes), None
    except OptimizerFailed as error:
        after, failure = None, error
    return Attempt(optimizer, transform, case, rules, passes, before, after, failure)


def judge(
    optimizer: Optimizer,
    transform: str,
    case: Case,
    rules: Rules = Rules(),
    passes: Sequence[str] | None = None,
    *,
    cache: VerdictCache | None = None,
    is_unchanged: IsUnchanged | None = None,
) -> Judgement:
    return attempt(optimizer, transform, case, rules, passes).judged(cache, is_unchanged)
