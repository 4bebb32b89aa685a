"""Decorators that run a test over what a family's generators define."""

from collections.abc import Callable, Iterable
from functools import partial
from importlib.util import find_spec
from typing import TypeVar

import pytest

from onnx_conformance import registry
from onnx_conformance.cases import Case
from onnx_conformance.cases.catalogue import (
    cases_of,
    is_spare,
    placed_cases_of,
    seed_families,
    torch_modules_of,
)
from onnx_conformance.suite.flags import profile_of
from onnx_conformance.suite.parameters import CaseParameter, parametrize
from onnx_conformance.suite.selection import keywords_of
from onnx_conformance.suite.session import session_of

Test = TypeVar("Test", bound=Callable[..., None])
_Cases = Callable[[pytest.Metafunc, str], Iterable[Case | CaseParameter | None]]
_SEEDS = "seeds"

# Not marks, whose names `-k` would match in every test.
_DECORATED: dict[object, tuple[_Cases, str]] = {}


def _decorate(cases: _Cases, family: str) -> Callable[[Test], Test]:
    def decorator(test: Test) -> Test:
        _DECORATED[test] = cases, family
        return test

    return decorator


def _in_contexts(metafunc: pytest.Metafunc, transform: str) -> Iterable[CaseParameter]:
    session, is_thorough = session_of(metafunc.config), profile_of(metafunc.config) == "thorough"
    for pair in placed_cases_of(transform, is_thorough):
        case = CaseParameter(*pair)
        is_wanted = is_thorough or not is_spare(transform, case.name)
        is_recorded = session.baseline and session.baseline.get(transform, case.name)
        if is_wanted or is_recorded or session.selection.names(case.name):
            yield case


def _with_goldens(metafunc: pytest.Metafunc, transform: str) -> Iterable[Case]:
    return cases_of(transform) if session_of(metafunc.config).goldens else ()


def _torch_modules(_: pytest.Metafunc, transform: str) -> Iterable[Case]:
    return torch_modules_of(transform) if find_spec("torch") else ()


each_case_of = partial(_decorate, _in_contexts)
each_transform_of = partial(_decorate, lambda *_: [None])
each_golden_of = partial(_decorate, _with_goldens)
each_torch_module_of = partial(_decorate, _torch_modules)


def parametrize_over_family(metafunc: pytest.Metafunc) -> None:
    """Imports the cases of only those transforms that may be selected."""
    test = metafunc.function
    if test not in _DECORATED:
        return
    cases, family = _DECORATED[test]
    selection, keywords = session_of(metafunc.config).selection, keywords_of(metafunc.definition)
    rows = (
        (transform, case)
        for transform in (seed_families() if family == _SEEDS else registry.transform_names(family))
        if selection.may_have_tests(keywords, test.__name__, transform)
        for case in cases(metafunc, transform)
    )
    parametrize(metafunc, rows)


def golden_key(transform: str, case: Case) -> str:
    return f"{registry.family_of(transform)}/{transform}/{case.name}"
