"""One case through one optimizer and the oracle."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import eq
from typing import Any

from google.protobuf.message import EncodeError
from onnx import ModelProto

from onnx_conformance import registry
from onnx_conformance.cases import Case
from onnx_conformance.cases.bundles import unbundle, without_parts
from onnx_conformance.files.external import loaded_size, stored_size
from onnx_conformance.files.relative import with_relative_paths
from onnx_conformance.optimizers import Optimizer, OptimizerFailed
from onnx_conformance.oracle import InterfaceChange, output_shapes
from onnx_conformance.oracle.alignment.lining_up import LinedUp
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.oracle.settings import Feed
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.adapters import Adapters
from onnx_conformance.protos.declarations import admits
from onnx_conformance.registry.options import Options
from onnx_conformance.results.cache import NO_CACHE, VerdictCache
from onnx_conformance.results.diagram import diagram_of
from onnx_conformance.results.result import Result
from onnx_conformance.results.worker import isolated
from onnx_conformance.runtimes.origin import KERNEL, TRANSFORMATION

USER_MODELS = "user_models"
HUNT = "hunt"
UNTOUCHED = Verdict("equal", "unchanged")
IsUnchanged = Callable[[ModelProto, ModelProto], bool]
_MAY_HIDE_VALUES = ("invalid", "interface", "dtype")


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
    inputs: Feed | None = field(default=None, kw_only=True)
    """The only ones to try, where they are known to be the telling ones."""

    def judged(
        self, cache: VerdictCache = NO_CACHE, is_unchanged: IsUnchanged | None = None
    ) -> "Judgement":
        """`is_unchanged` lets a search pass over what the optimizer left alone, unrun."""
        if is_unchanged is not None and self._is_untouched(is_unchanged):
            verdict = UNTOUCHED
        else:
            verdict = self._verdict(cache)
        if is_left_out := self.is_onnxruntimes_fault(verdict, cache):
            verdict = Verdict("undecided", "onnxruntime departs from the specification")
        fields = {it.name: getattr(self, it.name) for it in dataclasses.fields(Attempt)}
        return Judgement(
            **fields,
            verdict=verdict,
            is_left_out=is_left_out,
            cache=cache,
            is_unchanged=is_unchanged,
        )

    def _is_untouched(self, is_unchanged: IsUnchanged = eq) -> bool:
        if self.after is None or self.is_served:
            return False
        return is_unchanged(self.before, self.after)

    @property
    def is_served(self) -> bool:
        """Whether an optimized session or a runtime gives values that no model foretells."""
        return bool(self.optimizer.session(self.passes) or self.optimizer.runtime())

    def _verdict(self, cache: VerdictCache) -> Verdict:
        why_unfit = partial(cache.why_unrunnable, self.before, self.rules)
        if self.failure is not None:
            verdict = self.failure.verdict
            reason = why_unfit() if verdict.is_fault else None
            return verdict if reason is None else Verdict("undecided", reason)
        assert self.after is not None
        keywords = self.compare_keywords
        if self.inputs:
            keywords["inputs"] = self.inputs
        if self._is_untouched() and not keywords["interface"].pinned and not why_unfit():
            return UNTOUCHED
        compare = partial(cache.compare, self.before, self.after)
        verdict = compare(keywords)
        # An optimizer that keeps the interface has missed the rewrite, and broken nothing.
        if keywords["adapt"] and not verdict:
            verdict = compare(keywords | {"adapt": Adapters()}) or verdict
        # An optimizer owes nothing to a generated model that is itself broken.
        if verdict.is_fault and self.transform != USER_MODELS and (reason := why_unfit()):
            return Verdict("undecided", f"the original is unfit: {reason}")
        return verdict

    def is_onnxruntimes_fault(self, verdict: Verdict, cache: VerdictCache = NO_CACHE) -> bool:
        """Whether a kernel, and not the optimizer, is wrong."""
        if self.after is None or not verdict.is_fault:
            return False
        # The stored cases' shapes were checked when they were selected.
        if self.transform == HUNT and self._runs_to_undeclared_shapes():
            return True
        if verdict not in ("values", "shape") or "runtime" in verdict.evidence:  # It was asked.
            return False
        keywords = self.compare_keywords
        after = None if keywords["session"] else self.after
        ask = partial(
            isolated,
            "oracle.tolerance.second_opinion:is_right_by_specification",
            verdict,
            self.before,
            after,
        )
        return bool(cache.kept("second opinion", [self.before, self.after], keywords, ask))

    def _runs_to_undeclared_shapes(self) -> bool:
        """An optimizer that folds such a node with onnxruntime writes an invalid model."""
        shapes = zip(self.before.graph.output, output_shapes(self.before, self.rules), strict=False)
        return any(shape is not None and not admits(it.type, shape) for it, shape in shapes)

    @property
    def compare_keywords(self) -> dict[str, Any]:
        options = self.case.options if self.optimizer.is_reference else Options()
        return {
            **self.rules.keywords(),
            "adapt": self.case.adapt,
            "min_snr": None,  # A case that is made to cancel falls below any floor.
            "interface": InterfaceChange(pinned=options.input_shapes, freed=options.dynamic),
            "session": self.optimizer.session(self.passes),
            "runtime": self.optimizer.runtime(self.passes),
            # Our own cases are made to show a fault in their outputs. A real model may hide one.
            "locate": self.transform == USER_MODELS,
        }


@dataclass(frozen=True)
class Behind:
    """What a changed interface, or an objection of the checker, keeps from being compared."""

    changes: tuple[str, ...]
    judgement: "Judgement | None" = None
    """Of the two models lined up; None where they cannot be."""
    allowed_by: str | None = None
    """The flags that line them up, where any do."""


@dataclass(frozen=True)
class Judgement(Attempt):
    verdict: Verdict
    is_left_out: bool = False
    """Whether onnxruntime is at fault, so that the case says nothing about the optimizer."""
    cache: VerdictCache = NO_CACHE
    is_unchanged: IsUnchanged | None = None

    @property
    def output(self) -> str:
        """What an optimizer that failed printed last, and its traceback."""
        return self.failure.output if self.failure and self.verdict.is_fault else ""

    @property
    def is_declined(self) -> bool:
        return self.failure is not None and not self.failure.verdict.is_fault

    @property
    def is_of_a_runtime(self) -> bool:
        """Whether the verdict is about what a runtime made of the model that it was given."""
        return "runtime" in self.verdict.evidence

    @property
    def origin(self) -> str | None:
        if not self.verdict.is_fault or self.optimizer.runtime() is None:
            return None
        return self.verdict.origin or TRANSFORMATION  # The optimizer before the runtime failed.

    @property
    def kernel(self) -> str | None:
        """The operator in whose kernel or importer a runtime goes wrong."""
        return self.verdict.evidence["operator"] if self.origin == KERNEL else None

    @property
    def structure(self) -> str | None:
        if self.case.expect is None or self.is_declined or self.optimizer.is_hidden:
            return None
        # An expectation may rely on a valid model.
        if self.after is None or self.verdict == "invalid":
            return "missed"
        return "applied" if self.case.expect.is_met(self.after) else "missed"

    @property
    def shown_after(self) -> ModelProto | None:
        return None if self.optimizer.is_hidden else self.after

    def again(
        self, model: ModelProto, passes: Sequence[str] | None = None, inputs: Feed | None = None
    ) -> "Judgement":
        """Another model under this case's name, with these passes or else with all."""
        case = replace(self.case, source=model, expect=None)
        tried = attempt(self.optimizer, self.transform, case, self.rules, passes)
        return replace(tried, inputs=inputs).judged(self.cache, self.is_unchanged)

    @cached_property
    def behind(self) -> Behind | None:
        if self.after is None or self.verdict not in _MAY_HIDE_VALUES or self.is_of_a_runtime:
            return None
        rules = self.rules
        lined = LinedUp(self.before, self.after, rules.strict_initializers)
        is_interface = self.verdict == "interface"
        changes = tuple(lined.changes or (lined.redeclared if is_interface else ()))
        needed = lined.policies | ({"runtime-only"} if self.verdict == "invalid" else set())
        allow = [it for it in sorted(needed) if not rules.allows(it)]
        flags, allowing = [f"--allow={it}" for it in allow], rules.with_policies(allow, False)
        ways = [(flags, replace(self, rules=allowing))] if flags else []
        if lined.changes or lined.redeclared or is_interface:
            unlisting = replace(allowing, strict_initializers=False)
            ways.append(([*flags, "--no-strict-initializers"], replace(self, rules=unlisting)))
            lenient = rules.with_policies(["retyped", "runtime-only"], False)
            ways.append(([], replace(self, before=lined.before, after=lined.after, rules=lenient)))
        for words, way in ways:
            if (found := way.judged(self.cache)).verdict not in _MAY_HIDE_VALUES:
                return Behind(changes, found, " ".join(words) or None)
        return Behind(changes)

    @cached_property
    def by_graph(self) -> dict[str, "Judgement"]:
        """Each independent graph that is not `equal` alone, by the name of its first output.

        The empty name stands for a case of one graph, and for what shows only in company.
        """
        if self.verdict == "equal":
            return {}
        names_inputs = self.case.adapt or self.case.options != Options()
        if names_inputs or len(graphs := unbundle(self.before)) < 2:
            return {"": self}
        alone = {it.graph.output[0].name: self.again(it, self.passes) for it in graphs}
        found = {name: it for name, it in alone.items() if not it.verdict}
        rest = without_parts(self.before, (it.before for it in found.values()))
        explained = any(it.verdict == self.verdict or it.is_left_out for it in found.values())
        if not explained and not self.is_left_out:
            found[""] = self
        elif rest.graph.output:
            found[""] = self.again(rest, self.passes) if found else self
        return {name: it for name, it in found.items() if not it.verdict}

    def result(self) -> Result:
        """Without evidence."""
        return Result(
            self.transform,
            self.case.name,
            self.verdict,
            self.structure,
            origin=self.origin,
            bytes_before=_size(self.before),
            bytes_after=None if self.shown_after is None else _size(self.shown_after),
        )

    def with_what_is_behind(self, row: Result) -> Result:
        if self.behind is None or self.behind.judgement is None:
            return row
        verdict = self.behind.judgement.verdict
        detail = with_relative_paths(verdict.detail) if verdict.is_fault else None
        return replace(
            row, allowed_by=self.behind.allowed_by, behind=verdict.verdict, behind_detail=detail
        )

    def result_with_evidence(self) -> Result:
        around = self.verdict.first_difference
        detail = self.verdict.detail
        if self.verdict == "equal" and self.case.expect is not None:
            detail = f"expected {self.case.expect.description}"
        return replace(
            self.with_what_is_behind(self.result()),
            detail=with_relative_paths(detail),
            output=self.output or None,
            layers=self.verdict.evidence.get("layers"),
            before=diagram_of(self.before, around=around),
            after=None if self.shown_after is None else diagram_of(self.shown_after, around=around),
        )


def _size(model: ModelProto) -> int:
    try:
        return stored_size(model)
    except EncodeError:  # It is past protobuf's 2 GB.
        return loaded_size(model)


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
    cache: VerdictCache = NO_CACHE,
    is_unchanged: IsUnchanged | None = None,
) -> Judgement:
    return attempt(optimizer, transform, case, rules, passes).judged(cache, is_unchanged)
