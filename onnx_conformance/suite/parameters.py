"""Cases as pytest parameters. Collecting them builds no model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pytest

from onnx_conformance.cases import Case
from onnx_conformance.cases.catalogue import with_contexts
from onnx_conformance.cases.context import Context


@dataclass
class CaseParameter:
    """A case, alone or in one context."""

    bare: Case
    context: Context | None = None

    @property
    def name(self) -> str:
        return self.bare.name if self.context is None else self.context.name_for(self.bare)

    @cached_property
    def wrapped(self) -> Case | None:
        return self.bare if self.context is None else self.context.wrap(self.bare)

    @property
    def case(self) -> Case:
        assert self.wrapped is not None, f"{self.name}: the context has nothing to wrap"
        return self.wrapped


def case_parameters(
    transform: str, cases: Sequence[Case], every_case: bool = False
) -> list[object]:
    parameters = (CaseParameter(*pair) for pair in with_contexts(cases, every_case))
    return [pytest.param(transform, it, id=f"{transform}-{it.name}") for it in parameters]


def each_case(transform: str, cases: Sequence[Case]) -> pytest.MarkDecorator:
    """Parametrize a test's `transform` and `case` over the cases, alone and in their contexts."""
    return pytest.mark.parametrize(("transform", "case"), case_parameters(transform, cases))


def drop_contexts_that_wrap_nothing(items: list[pytest.Item]) -> None:
    """Only a model can tell, so this waits until `-k` has made its choice."""
    items[:] = [item for item in items if _has_a_case(item)]


def _has_a_case(item: pytest.Item) -> bool:
    parameter = item.callspec.params.get("case") if hasattr(item, "callspec") else None
    if not isinstance(parameter, CaseParameter):
        return True
    try:
        return parameter.wrapped is not None
    except Exception:  # The test itself will show it, and the other tests still run.
        return True
