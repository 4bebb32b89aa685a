"""A context is written once and wraps any case."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module

from onnx import ModelProto

from onnx_conformance.cases.case import Case
from onnx_conformance.protos.walk import operator_counts

SEPARATOR = "+"


@dataclass(frozen=True)
class Context:
    name: str
    edit: Callable[[ModelProto], bool]
    """Changes the model in place, or returns False where it has nothing to wrap."""
    expectation_stands: bool

    def wrap(self, case: Case) -> Case | None:
        model = case.model()
        before = operator_counts(model)
        if case.adapt or not self.edit(model):
            return None
        expect = None
        if case.expect and self.expectation_stands and self.name not in case.lapses_in:
            expect = case.expect.allowing(operator_counts(model) - before)
        return replace(case, name=self.name_for(case), source=model, expect=expect)

    def name_for(self, case: Case) -> str:
        return f"{case.name}{SEPARATOR}{self.name}"


@cache
def contexts() -> tuple[Context, ...]:
    return tuple(import_module("onnx_conformance.generators.contexts").CONTEXTS)
