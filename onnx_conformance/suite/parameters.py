"""Cases as pytest parameters. Collecting them builds no model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import pytest
from onnx import ModelProto

from onnx_conformance.cases import Case
from onnx_conformance.cases.catalogue import with_contexts
from onnx_conformance.cases.context import Context
from onnx_conformance.suite.selection import keywords_of
from onnx_conformance.suite.session import session_of

NOTHING = object()
"""Stands in for no rows, where pytest would add a skip: a skip is to mean `undecided` alone."""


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


def each_case(
    transform: str,
    cases: Sequence[Case],
    optimizer: str | Callable[..., ModelProto] | None = None,
) -> pytest.MarkDecorator:
    """Parametrize a test's `transform` and `case` over the cases, alone and in their contexts.

    `optimizer`, a function or a spec, is judged on them in place of `--optimizer`.
    """
    bound = {} if optimizer is None else {"optimizer": optimizer}
    rows = [(transform, CaseParameter(*pair)) for pair in with_contexts(cases)]
    values = [pytest.param(*row, *bound.values(), id=_id(*row)) for row in rows]
    if not values:
        raise ValueError(f"each_case({transform!r}, ...) has no cases, and would check nothing")
    return pytest.mark.parametrize(("transform", "case", *bound), values)


def parametrize(metafunc: pytest.Metafunc, rows: Iterable[Row]) -> None:
    """Over those rows that may be selected, since pytest is slow to make a test."""
    selection, test = session_of(metafunc.config).selection, metafunc.definition
    names = [name for name in ("transform", "case") if name in metafunc.fixturenames]
    keywords = keywords_of(test)
    values = [
        pytest.param(*row[: len(names)], id=_id(*row))
        for row in rows
        if selection.has_test(keywords, test.name, _id(*row))
        and (not isinstance(row[1], CaseParameter) or selection.has_case(row[0], row[1].name))
    ]
    metafunc.parametrize(names, values or [[NOTHING] * len(names)])


def _id(transform: str, case: Case | CaseParameter | None) -> str:
    return transform if case is None else f"{transform}-{case.name}"
