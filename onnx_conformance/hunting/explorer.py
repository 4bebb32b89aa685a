"""A worker's side of a hunt: builds each graph of a task, and judges it."""

import hashlib
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from time import monotonic

from onnx import ModelProto

from onnx_conformance.cases import Case, Rejected
from onnx_conformance.hunting.plan import (
    UNCHANGED,
    Catch,
    Hunt,
    Outcome,
    Parent,
    Task,
    TaskReport,
)
from onnx_conformance.hunting.recipes import Builder, joined, keeping
from onnx_conformance.hunting.sightings import sightings
from onnx_conformance.optimizers import Optimizer, OptimizerFailed
from onnx_conformance.reproducer import reproducer_files
from onnx_conformance.results.judgement import HUNT, judge
from onnx_conformance.results.target import LeftOut
from onnx_conformance.triage import Diagnosis, Triage
from onnx_conformance.triage.changes import connected, is_unchanged
from onnx_conformance.triage.cutting import Cutter

_OUTCOMES_KEPT = 2048


class Explorer:
    def __init__(self, plan: Hunt, optimizer: Optimizer) -> None:
        self._plan = plan
        self._optimizer = optimizer
        self._builder = Builder(plan)
        self._triage = Triage(shrunk_for_a_cause=1)
        self._outcomes: OrderedDict[bytes, Outcome] = OrderedDict()

    def run(self, task: Task, seconds: float) -> Iterator[Catch | TaskReport]:
        """Each new cause as soon as it is found, and then the report."""
        deadline, start, fired = monotonic() + seconds, "", None
        if task.parent is not None:
            start = self._cut_down(task.parent)
            if task.asks_for_passes:
                fired = self._optimizer.fired(self._builder.build(start))
        outcomes = []
        for place, steps in enumerate(task.recipes):
            outcome, new_cause = self._try(joined(start, steps))
            outcomes.append(outcome)
            if new_cause is not None:
                yield self._catch((task.number, place), outcome.recipe, new_cause)
            if monotonic() >= deadline:
                break
        yield TaskReport(task, outcomes, start or None, fired)

    def _cut_down(self, parent: Parent) -> str:
        """The recipe of the smallest part around the rewrite in which it still fires."""
        cutter, nodes = Cutter(model := self._builder.build(parent.recipe)), set(parent.nodes)
        near, operators = cutter.with_neighbours(nodes), set(cutter.operators)
        far = near | cutter.ancestors(
            it for index in nodes for it in model.graph.node[index].output
        )
        parts = (nodes, cutter.with_producers(nodes), near, far & operators)
        for step in dict.fromkeys(keeping(part) for part in parts if part and part != operators):
            recipe = joined(parent.recipe, step)
            with suppress(OptimizerFailed, Rejected):
                before = self._builder.build(recipe)
                seen = sightings(before, self._optimizer(before)) if before.graph.output else ()
                if any(it.operators == parent.operators for it in seen):
                    return recipe
        return parent.recipe

    def _try(self, recipe: str) -> tuple[Outcome, Diagnosis | None]:
        try:
            model = self._builder.build(recipe)
            if self._plan.target:
                self._plan.target.fit(Case(HUNT, model), self._plan.rules)
        except LeftOut as refusal:
            return Outcome(recipe, left_out=str(refusal)), None
        except Exception as error:  # Pieces of users' models may hold anything.
            reason = error if isinstance(error, Rejected) else type(error).__name__
            return Outcome(recipe, left_out=f"not built: {reason}"), None
        # A small graph has few neighbours, so the same one comes up again.
        key = hashlib.sha256(model.SerializeToString()).digest()
        if key in self._outcomes:
            return replace(self._outcomes[key], recipe=recipe), None
        outcome, new_cause = self._judge(recipe, model)
        if outcome.verdict not in ("equal", UNCHANGED):
            parts = list(connected(dict(enumerate(model.graph.node))))
            outcome = replace(outcome, parts=parts if len(parts) > 1 else ())
        self._outcomes[key] = outcome
        if len(self._outcomes) > _OUTCOMES_KEPT:
            self._outcomes.popitem(last=False)
        return outcome, new_cause

    def _judge(self, recipe: str, model: ModelProto) -> tuple[Outcome, Diagnosis | None]:
        case = Case("graph", model)
        judgement = judge(self._optimizer, HUNT, case, self._plan.rules, is_unchanged=is_unchanged)
        verdict = judgement.verdict
        if judgement.is_left_out:
            return Outcome(recipe, left_out=verdict.detail), None
        if verdict == "undecided":
            is_declined = verdict.detail.startswith("declined")
            reason = "the optimizer declined it" if is_declined else "the oracle cannot decide it"
            return Outcome(recipe, left_out=reason), None
        if verdict and verdict.detail == UNCHANGED:
            return Outcome(recipe, UNCHANGED), None
        if verdict and judgement.after is not None:
            return Outcome(recipe, "equal", sightings=sightings(model, judgement.after)), None
        diagnosis = self._triage.diagnose(judgement)
        outcome = Outcome(recipe, verdict.verdict, cause=diagnosis.cause)
        return outcome, diagnosis if diagnosis.minimal else None

    def _catch(self, order: tuple[int, int], recipe: str, diagnosis: Diagnosis) -> Catch:
        kind = diagnosis.cause.split()[0].rstrip(":")
        digest = hashlib.sha256(diagnosis.cause.encode()).hexdigest()[:8]
        shown = diagnosis.shown
        case = replace(shown.case, name=f"{kind}_{digest}")
        diagnosis = replace(diagnosis, minimal=replace(shown, case=case))
        row = replace(diagnosis.result(), command=self._plan.command_for(recipe))
        return Catch(order, row.to_json(), reproducer_files(diagnosis.shown))
