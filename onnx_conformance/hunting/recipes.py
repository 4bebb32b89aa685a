"""A recipe says how to build a graph, whatever the hunt had learnt when it chose that graph.

It is a list of steps in postfix order, such as `f812.k3-4.m4711`: draw number 812 from a seed
family, keep nodes 3 and 4, and take mutation 4711. `s` splices the two graphs before it.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from random import Random

from onnx import ModelProto

from onnx_conformance.cases import Rejected
from onnx_conformance.cases.mutations import mutate
from onnx_conformance.cases.opsets import convert
from onnx_conformance.errors import UsageError
from onnx_conformance.hunting.plan import Hunt
from onnx_conformance.hunting.seeds import SOURCES, USER_PIECE, Seeds
from onnx_conformance.hunting.splicing import splice
from onnx_conformance.protos.walk import opset_of
from onnx_conformance.triage.cutting import Cutter

MUTATE, SPLICE, _KEEP = "m", "s", "k"
_STEP = re.compile(rf"[{SOURCES}{MUTATE}{SPLICE}]-?\d+|{_KEEP}\d+(-\d+)*")
_GRAPHS_KEPT = 512


def joined(*parts: str) -> str:
    return ".".join(filter(None, parts))


def keeping(nodes: Iterable[int]) -> str:
    return _KEEP + "-".join(map(str, sorted(nodes)))


def check_recipe(recipe: str, has_models: bool) -> None:
    steps = recipe.split(".")
    if not all(map(_STEP.fullmatch, steps)) or _start_of_last(steps) != 0:
        raise UsageError(f"--replay={recipe} is no recipe: copy it from a finding's `again:` line")
    if USER_PIECE in recipe and not has_models:
        raise UsageError(f"--replay={recipe} takes a piece of a model, and so needs --models")


class Builder:
    def __init__(self, plan: Hunt) -> None:
        self._plan = plan
        self._seeds = Seeds(plan)
        self.build = lru_cache(_GRAPHS_KEPT)(self._build)
        """Raises `Rejected`. The model is shared, and is not to be changed."""

    def _build(self, recipe: str) -> ModelProto:
        model, opset = self._take_last_step(recipe), self._plan.target.opset
        if opset is None or opset_of(model) == opset:
            return model
        try:
            return convert(model, opset)
        except Rejected:
            raise Rejected(f"it cannot be converted to opset {opset}") from None

    def _take_last_step(self, recipe: str) -> ModelProto:
        *earlier, step = recipe.split(".")
        kind, argument = step[0], step[1:]
        if kind in SOURCES:
            return self._seeds.graph(kind, int(argument))
        random = Random(f"{self._plan.seed}/{step}")
        if kind == SPLICE:
            middle = _start_of_last(earlier)
            first, second = joined(*earlier[:middle]), joined(*earlier[middle:])
            model = splice(self.build(first), self.build(second), random)
        elif kind == MUTATE:
            model = mutate(self.build(joined(*earlier)), random)
        else:
            model = Cutter(self.build(joined(*earlier))).part(map(int, argument.split("-")))
        if model is None:
            raise Rejected("no valid graph came of its last step")
        return model


def _start_of_last(steps: list[str]) -> int | None:
    """Where the steps of the last whole graph begin."""
    missing = 1
    for index in reversed(range(len(steps))):
        missing += (steps[index][0] == SPLICE) - (steps[index][0] in SOURCES)
        if not missing:
            return index
    return None
