"""One case through one optimizer and the oracle."""

from dataclasses import dataclass, replace
from typing import Any

from onnx import ModelProto

from onnx_conformance import registry
from onnx_conformance.cases import Case
from onnx_conformance.optimizers import OptimizerFailed
from onnx_conformance.optimizers.reference import Reference, Subject
from onnx_conformance.oracle import InterfaceChange, compare, why_unrunnable
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.registry.options import Options
from onnx_conformance.results import Result, diagram_of

USER_MODELS = "user_models"


@dataclass(frozen=True)
class Judgement:
    transform: str
    case: Case
    before: ModelProto
    after: ModelProto | None
    verdict: Verdict
    call: dict[str, Any]
    """The passes and options with which the reference ran."""

    @property
    def structure(self) -> str | None:
        if self.case.expect is None:
            return None
        # An expectation may rely on a valid model.
        if self.after is None or self.verdict == "invalid":
            return "missed"
        return "applied" if self.case.expect.is_met(self.after) else "missed"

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
            before=diagram_of(self.before, around=around),
            after=None if self.after is None else diagram_of(self.after, around=around),
        )


def judge(
    subject: Subject, transform: str, case: Case, strict_initializers: bool = False
) -> Judgement:
    """The reference runs only the transform that the case is about; any other runs whole."""
    before = case.model()
    call = reference_call(subject, transform, case, strict_initializers)
    try:
        after = subject(before, **call)
    except OptimizerFailed as failure:
        reason = why_unrunnable(before)
        verdict = failure.verdict if reason is None else Verdict("undecided", reason)
        return Judgement(transform, case, before, None, verdict, call)
    options = case.options if call else Options()
    if after == before and not options.input_shapes and why_unrunnable(before) is None:
        return Judgement(transform, case, before, after, Verdict("equal", "unchanged"), call)
    verdict = compare(
        before,
        after,
        strict_initializers=strict_initializers,
        interface=InterfaceChange(pinned=options.input_shapes, freed=options.dynamic),
        # Our own cases are made to show a fault in their outputs. A real model may hide one.
        locate=transform == USER_MODELS,
    )
    # An optimizer owes nothing to a generated model that is itself broken.
    if verdict.is_fault and transform != USER_MODELS and (reason := why_unrunnable(before)):
        verdict = Verdict("undecided", f"the original is unfit: {reason}")
    return Judgement(transform, case, before, after, verdict, call)


def reference_call(
    subject: Subject, transform: str, case: Case, strict_initializers: bool = False
) -> dict[str, Any]:
    if not isinstance(subject, Reference):
        return {}
    passes = [*case.after, transform] if transform in registry.transform_names() else None
    options = replace(case.options, strict_initializers=strict_initializers)
    return {"passes": passes, "options": options}
