"""A worker's side of a hunt: builds each graph of a task, and judges it."""

import hashlib
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from time import monotonic

from onnx import ModelProto

from onnx_conformance.cases import Case, Rejected
from onnx_conformance.errors import UsageError
from onnx_conformance.hunting.feedback import rewrites_in
from onnx_conformance.hunting.plan import (
    NOT_FIRED,
    UNCHANGED,
    Hunt,
    NewFinding,
    OptimizerFacts,
    Outcome,
    Parent,
    SeenRewrite,
    Task,
    TaskReport,
)
from onnx_conformance.hunting.recipes import Builder, joined, keeping
from onnx_conformance.optimizers import Optimizer, OptimizerFailed
from onnx_conformance.protos.index import GraphIndex
from onnx_conformance.reproducer import reproducer_files
from onnx_conformance.results.judgement import HUNT, UNTOUCHED, judge
from onnx_conformance.results.target import LeftOut
from onnx_conformance.triage import Diagnosis, Triage
from onnx_conformance.triage.changes import connected, is_unchanged
from onnx_conformance.triage.cutting import Cutter

_OUTCOMES_KEPT = 2048


class Explorer:
    def __init__(self, plan: Hunt, optimizer: Optimizer) -> None:
        self._plan = plan = plan.with_passes_of(OptimizerFacts.of(optimizer))
        self._optimizer = optimizer
        self._builder = Builder(plan)
        self._triage = Triage(shrunk_for_a_cause=1)
        self._outcomes: OrderedDict[Hashable, Outcome] = OrderedDict()

    def run(self, task: Task, seconds: float) -> Iterator[NewFinding | TaskReport]:
        """Each new cause as soon as it is found, and then the report."""
        deadline, start, fired = monotonic() + seconds, "", None
        if task.parent is not None:
            start = self._cut_down(task.parent)
            if task.asks_for_passes:
                fired = self._optimizer.fired(self._builder.build(start))
        outcomes = []
        for place, steps in enumerate(task.recipes):
            outcome, new_cause = self._try(joined(start, steps), task.watched)
            outcomes.append(outcome)
            if new_cause is not None:
                yield self._finding((task.number, place), outcome.recipe, new_cause)
            if monotonic() >= deadline:
                break
        yield TaskReport(task, outcomes, start or None, fired)

    def _cut_down(self, parent: Parent) -> str:
        """The recipe of the smallest part around the rewrite in which it still fires."""
        cutter, nodes = Cutter(self._builder.build(parent.recipe)), set(parent.nodes)
        near, operators = cutter.with_neighbours(nodes), set(cutter.operators)
        far = near | cutter.index.ancestors(cutter.written_by(nodes))
        parts = (nodes, cutter.with_producers(nodes), near, far & operators)
        for step in dict.fromkeys(keeping(part) for part in parts if part and part != operators):
            recipe = joined(parent.recipe, step)
            with suppress(OptimizerFailed, Rejected):
                if self._fires(parent, self._builder.build(recipe)):
                    return recipe
        return parent.recipe

    def _fires(self, parent: Parent, model: ModelProto) -> bool:
        if not model.graph.output or not self._plan.admits(model):
            return False
        if self._plan.passes:
            return bool(self._optimizer.fired(model, self._plan.passes))
        seen = self._rewrites(model, self._optimizer(model))
        return any(it.operators == parent.operators for it in seen)

    def _try(self, recipe: str, watched: Sequence[str]) -> tuple[Outcome, Diagnosis | None]:
        try:
            model = self._builder.build(recipe)
            if self._plan.target:
                self._plan.target.fit(Case(HUNT, model), self._plan.rules)
        except LeftOut as refusal:
            return Outcome(recipe, left_out=str(refusal)), None
        except UsageError:
            raise
        except Exception as error:  # Pieces of users' models may hold anything.
            reason = error if isinstance(error, Rejected) else type(error).__name__
            return Outcome(recipe, left_out=f"not built: {reason}"), None
        # A small graph has few neighbours, so the same one comes up again.
        key = hashlib.sha256(model.SerializeToString()).digest(), tuple(watched)
        if key in self._outcomes:
            return replace(self._outcomes[key], recipe=recipe), None
        outcome, new_cause = self._judge_and_watch(recipe, model, watched)
        if outcome.verdict not in ("equal", UNCHANGED, NOT_FIRED):
            parts = list(connected(GraphIndex(model.graph), range(len(model.graph.node))))
            outcome = replace(outcome, parts=parts if len(parts) > 1 else ())
        self._outcomes[key] = outcome
        if len(self._outcomes) > _OUTCOMES_KEPT:
            self._outcomes.popitem(last=False)
        return outcome, new_cause

    def _judge_and_watch(
        self, recipe: str, model: ModelProto, watched: Sequence[str]
    ) -> tuple[Outcome, Diagnosis | None]:
        """A hunt with `--pass` judges only the graphs that they change."""
        fired = self._optimizer.fired(model, watched) if self._plan.passes else None
        if fired == []:
            return Outcome(recipe, NOT_FIRED), None
        outcome, new_cause = self._judge(recipe, model)
        if fired is None and watched and outcome.verdict != UNCHANGED:
            fired = self._optimizer.fired(model, watched)
        return replace(outcome, fired=fired or ()), new_cause

    def _judge(self, recipe: str, model: ModelProto) -> tuple[Outcome, Diagnosis | None]:
        case = Case("graph", model)
        judgement = judge(self._optimizer, HUNT, case, self._plan.rules, is_unchanged=is_unchanged)
        verdict = judgement.verdict
        if judgement.is_left_out:
            return Outcome(recipe, left_out=verdict.detail), None
        if verdict == "undecided":
            declined, undecided = "the optimizer declined it", "the oracle cannot decide it"
            reason = declined if judgement.is_declined else undecided
            if refusal := verdict.evidence.get("unsupported"):
                reason = f"the runtime refuses {refusal['operator']}"
            return Outcome(recipe, left_out=reason), None
        if verdict is UNTOUCHED:
            return Outcome(recipe, UNCHANGED), None
        if verdict and judgement.after is not None:
            return Outcome(recipe, "equal", rewrites=self._rewrites(model, judgement.after)), None
        diagnosis = self._triage.diagnose(judgement)
        # The chosen pass may have no sound rewrite from which to go on.
        seen = self._rewrites(model, judgement.after) if self._plan.passes else ()
        outcome = Outcome(recipe, verdict.verdict, cause=diagnosis.cause, rewrites=seen)
        return outcome, diagnosis if diagnosis.minimal else None

    def _rewrites(self, model: ModelProto, result: ModelProto | None) -> list[SeenRewrite]:
        """A runtime may have rewritten any of the nodes."""
        return rewrites_in(
            model, ModelProto() if result is None or self._optimizer.is_hidden else result
        )

    def _finding(self, order: tuple[int, int], recipe: str, diagnosis: Diagnosis) -> NewFinding:
        kind = diagnosis.cause.split()[0].rstrip(":")
        digest = hashlib.sha256(diagnosis.cause.encode()).hexdigest()[:8]
        shown = diagnosis.shown
        case = replace(shown.case, name=f"{kind}_{digest}")
        diagnosis = replace(diagnosis, minimal=replace(shown, case=case))
        row = replace(diagnosis.result(), command=self._plan.command_for(recipe))
        return NewFinding(order, row.to_json(), reproducer_files(diagnosis.shown))
