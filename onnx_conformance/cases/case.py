"""A case is data: a name, a model, and what is expected of the result."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from onnx import ModelProto

from onnx_conformance import registry
from onnx_conformance.cases.expectations import Expectation
from onnx_conformance.errors import UsageError
from onnx_conformance.protos.adapters import Adapters
from onnx_conformance.registry.options import Options

ModelSource = Callable[[], ModelProto]
"""Builds a model only when a test that needs it runs."""


@dataclass(frozen=True)
class Case:
    """With `expect` it is a positive case; without, a guard case that only has to stay sound."""

    name: str
    source: ModelSource | ModelProto
    expect: Expectation | None = None
    _: KW_ONLY
    in_contexts: bool = False
    """Also run it in every context. A transform's first positive case always is."""
    lapses_in: Collection[str] = ()
    """Contexts in which the expectation does not stand, beyond those where none does."""
    after: Sequence[str] = ()
    """Transforms that the reference runs first, to lay the pattern bare."""
    options: Options = field(default_factory=Options)
    adapt: Adapters = field(default_factory=Adapters)
    """How the pass is meant to change the interface. Such a case goes into no context."""

    def model(self) -> ModelProto:
        """A fresh copy, built only now."""
        if not isinstance(self.source, ModelProto):
            built: object = self.source()
            if not isinstance(built, ModelProto):
                kind = type(built).__name__
                raise UsageError(f"the source of case {self.name} gives {kind}, not a ModelProto")
            return built
        copy = ModelProto()
        copy.CopyFrom(self.source)
        return copy


def from_test_case(name: str, expect: Expectation | None = None, **settings: Any) -> Case:
    """A pinned torch export, such as `test_case_07` or `test_case_07_distinct`, as a case."""

    def load() -> ModelProto:
        pinned: ModelProto = registry.test_cases_module().load(name)
        return pinned

    return Case(name, load, expect, **settings)
