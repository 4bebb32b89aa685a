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


Row = tuple[str, Case | CaseParameter | None]
_NOTHING = object()


def each_case(transform: str, cases: Sequence[Case]) -> pytest.MarkDecorator:
    """Parametrize a test's `transform` and `case` over the cases, alone and in their contexts."""
    rows = [(transform, CaseParameter(*pair)) for pair in with_contexts(cases)]
    return pytest.mark.parametrize(("transform", "case"), rows, ids=[_id(*row) for row in rows])


def parametrize(metafunc: pytest.Metafunc, rows: Sequence[Row]) -> None:
    """Without rows pytest would add a skip, and a skip is to mean `undecided` alone."""
    names = [name for name in ("transform", "case") if name in metafunc.fixturenames]
    values = [pytest.param(*row[: len(names)], id=_id(*row)) for row in rows]
    metafunc.parametrize(names, values or [[_NOTHING] * len(names)])


def drop_tests_without_a_case(items: list[pytest.Item]) -> None:
    """Only a model tells whether a context wraps it, so this waits until `-k` has chosen."""
    items[:] = [item for item in items if _has_a_case(item)]


def _id(transform: str, case: Case | CaseParameter | None) -> str:
    return transform if case is None else f"{transform}-{case.name}"


def _has_a_case(item: pytest.Item) -> bool:
    values = item.callspec.params if hasattr(item, "callspec") else {}
    if not isinstance(values.get("case"), CaseParameter):
        return values.get("transform") is not _NOTHING
    try:
        return values["case"].wrapped is not None
    except Exception:  # The test itself will show it, and the other tests still run.
        return True
