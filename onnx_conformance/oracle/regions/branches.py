"""Finds an input for each branch of a model, and tells which branches no input can take."""

from collections.abc import Iterator
from itertools import chain, islice

from onnx import NodeProto

from onnx_conformance.oracle.budget import Effort
from onnx_conformance.oracle.inputs.coverage import goals_of
from onnx_conformance.oracle.inputs.dictionary import Dictionary
from onnx_conformance.oracle.inputs.goals import Goal
from onnx_conformance.oracle.inputs.probes import probes, usual_sizes
from onnx_conformance.oracle.inputs.search import Search
from onnx_conformance.oracle.inputs.spaces import ModelSpace, Sample, Trial
from onnx_conformance.oracle.operators import Behaviour, operator_of
from onnx_conformance.protos.walk import result_of

_PROBES = 4  # They settle a condition on a sign or a flag. The search does the rest.


class Branches:
    def __init__(self, space: ModelSpace) -> None:
        self._space, self._flow = space, space.original.flow
        self._ifs = [it for it in self._flow.nodes if it.op_type == "If"]
        self._goals: list[Goal] = []
        self.ways_in: list[Sample] = []
        """An input for each branch that the first one does not take."""

    def explored(self) -> Iterator[Trial]:
        space, flow = self._space, self._flow
        if not self._ifs:
            return
        behind = flow.ancestors((it.input[0] for it in self._ifs), flow.fixed)
        tests = [flow.nodes[at] for at in sorted(behind)]
        tests = [it for it in tests if operator_of(it).behaviour >= Behaviour.STEPS]
        self._goals = [it for node in (*tests, *self._ifs) for it in goals_of(space.original, node)]
        dictionary = Dictionary.of((flow, it) for it in tests)
        styled = islice(probes(space, space.start, dictionary, Behaviour.SMOOTH), _PROBES)
        search = Search(space, space.start, self._goals, Effort.WITNESS)
        yield from search(chain(usual_sizes(space, space.start), styled))
        self.ways_in = [sample for sample, _ in search.ways_in]

    def never_runs(self, name: str) -> bool:
        """Whether a tensor lies in a branch that constants, ranges or all sizes rule out."""
        is_cut_short = any(it.size_needed for it in self._goals)
        for node, arm in self._around(name):
            goal, condition = self._goal_of(node), self._flow.value(node.input[0])
            if condition is not None and bool(condition.all()) != arm:
                return True
            if goal and (
                arm in goal.ruled_out
                or (goal.missing == {arm} and goal.is_steady and not is_cut_short)
            ):
                return True
        return False

    def in_the_way(self, name: str) -> list[Goal]:
        """Why no input reached a tensor: a size too large to run, or a condition never met."""
        goals = ((self._goal_of(node), arm) for node, arm in self._around(name))
        untaken = [goal for goal, arm in goals if goal is not None and arm in goal.missing]
        return untaken and [*(it for it in self._goals if it.size_needed), untaken[-1]]

    def _around(self, name: str) -> Iterator[tuple[NodeProto, bool]]:
        """The Ifs around a tensor, from the inside, each with the condition that leads to it."""
        while name in self._flow.owners:
            node, body = self._flow.owners[name]
            if node.op_type == "If":
                yield node, any(it.name == "then_branch" and it.g == body for it in node.attribute)
            name = result_of(node)

    def _goal_of(self, node: NodeProto) -> Goal | None:
        return next((it for it in self._goals if it.node is node), None)
