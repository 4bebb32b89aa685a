"""One worker's share of a hunt. Graph number n depends only on the seed and on n."""

import hashlib
import shlex
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any

from onnx import ModelProto

from onnx_conformance.cases import Case
from onnx_conformance.hunting.composing import Composed, compose
from onnx_conformance.optimizers.reference import Subject
from onnx_conformance.reproducer import reproducer_files
from onnx_conformance.results.judgement import Judgement, judge
from onnx_conformance.triage.causes import cause_of, guilty_pass, kind_of, needs_its_model, symptom
from onnx_conformance.triage.shrinking import shrink

HUNT = "hunt"
"""The transform name under which findings are recorded."""
# Only an optimizer that is very slow on a faulty model gets this far.
_SECONDS_FOR_SHRINKING = 30


@dataclass(frozen=True)
class Hunt:
    optimizer: str
    python: str | None = None
    timeout: float | None = None
    seed: int = 0
    seconds: float | None = None
    first: int = 0
    graphs: int | None = None

    def command_for(self, number: int) -> str:
        words = ["onnx-conformance", HUNT, f"--optimizer={self.optimizer}"]
        words += [f"--optimizer-python={self.python}"] if self.python else []
        words += [f"--optimizer-timeout={self.timeout:g}"] if self.timeout else []
        return shlex.join([*words, f"--seed={self.seed}", f"--first={number}", "--graphs=1"])


class Search:
    def __init__(self, plan: Hunt, subject: Subject) -> None:
        self._plan = plan
        self._subject = subject
        self._causes: set[str] = set()

    def try_graph(self, number: int) -> tuple[str, dict[str, Any] | None]:
        """The graph's verdict, and a finding where its cause is new to this worker."""
        composed = compose(f"{self._plan.seed}/{number}")
        found = self._judge(composed.model())
        verdict = found.verdict.verdict
        if not found.verdict.is_fault:
            return verdict, None
        if not needs_its_model(found) and symptom(found) in self._causes:
            return verdict, None

        # Each step of shrinking a hang would wait for the time limit.
        deadline = monotonic() + (0 if verdict == "timeout" else _SECONDS_FOR_SHRINKING)
        minimal = self._minimal(found, composed, deadline)
        guilty = guilty_pass(self._subject, minimal.before) if monotonic() < deadline else None
        cause = cause_of(minimal, guilty)
        if cause in self._causes:
            return verdict, None
        self._causes.add(cause)
        return verdict, self._finding(number, minimal, cause, guilty)

    def _judge(self, model: ModelProto) -> Judgement:
        return judge(self._subject, HUNT, Case("composed", model))

    def _minimal(self, found: Judgement, composed: Composed, deadline: float) -> Judgement:
        """Drop contexts, shrink the graph inside those that are left, and then the whole."""
        smallest = found

        def keeps_fault(model: ModelProto) -> bool:
            nonlocal smallest
            if monotonic() >= deadline:
                return False
            judgement = self._judge(model)
            if symptom(judgement) == symptom(found):
                smallest = judgement
            return smallest is judgement

        for context in composed.contexts:
            fewer = replace(
                composed, contexts=[it for it in composed.contexts if it is not context]
            )
            if keeps_fault(fewer.model()):
                composed = fewer
        if composed.contexts:
            shrink(composed.bare, lambda bare: keeps_fault(replace(composed, bare=bare).model()))
        shrink(smallest.before, keeps_fault)
        return smallest

    def _finding(
        self, number: int, minimal: Judgement, cause: str, guilty: str | None
    ) -> dict[str, Any]:
        name = f"{kind_of(minimal)}_{hashlib.sha256(cause.encode()).hexdigest()[:8]}"
        result = replace(
            minimal.result_with_evidence(),
            case=name,
            cause=cause,
            guilty_pass=guilty,
            command=self._plan.command_for(number),
        )
        evidence = (minimal.before, minimal.after, minimal.verdict, self._subject)
        files = reproducer_files(HUNT, name, *evidence, **minimal.call)
        return {"number": number, "result": result.to_json(), "files": files}
