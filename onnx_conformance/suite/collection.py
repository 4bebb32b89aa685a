"""Leaves out the collected tests that have no case, are not selected, or do not fit the target."""

from typing import Any

import pytest

from onnx_conformance import registry
from onnx_conformance.cases import Case
from onnx_conformance.results.target import LeftOut, NotSelected
from onnx_conformance.suite.parameters import NOTHING, CaseParameter
from onnx_conformance.suite.session import Session


def parameters_of(item: pytest.Item | None) -> dict[str, Any]:
    return getattr(getattr(item, "callspec", None), "params", {})


def is_placeholder(item: pytest.Item) -> bool:
    return parameters_of(item).get("transform") is NOTHING


def is_in_the_suite(item: pytest.Item) -> bool:
    return item.path.parent == registry.folder("test_transforms")


def choose(session: Session, items: list[pytest.Item]) -> None:
    """Runs before pytest's own `-k` and `-m`, which must find the markers in place."""
    kept, deselected = [], []
    for item in items:
        try:
            if not _is_selected(session, item):
                deselected.append(item)
            elif _prepare(session, item):
                kept.append(item)
        except NotSelected:
            deselected.append(item)
        except LeftOut as reason:
            deselected.append(item)
            if isinstance(parameters_of(item)["case"], CaseParameter):  # Not its golden too.
                session.notes.left_out.append(str(reason))
    session.config.hook.pytest_deselected(items=deselected)
    items[:] = kept


def _is_selected(session: Session, item: pytest.Item) -> bool:
    selection, values = session.selection, parameters_of(item)
    if not (selection.transform_globs or selection.case_globs or session.target.ops):
        return True
    transform, case = values.get("transform"), values.get("case")
    if not is_in_the_suite(item) and not isinstance(case, CaseParameter):
        # Only running it tells which cases it checks.
        return "conformance" in getattr(item, "fixturenames", ())
    if transform is None:
        return False
    if case is None or _varies_its_case(item):
        return selection.may_have_draws(transform, f"{case.name}_" if case else "")
    return selection.has_case(transform, case.name)


def _varies_its_case(item: pytest.Item) -> bool:
    return getattr(item, "originalname", None) == "test_varied"


def _prepare(session: Session, item: pytest.Item) -> bool:
    """Whether it has a case. Only a model tells, so none is built for what `-k` will deselect."""
    parameter = parameters_of(item).get("case")
    if not isinstance(parameter, CaseParameter | Case) or _varies_its_case(item):
        return True
    is_wrapped = isinstance(parameter, CaseParameter) and parameter.context is not None
    if not (is_wrapped or session.fits_cases) or not session.selection.has_item(item):
        return True
    try:
        case = parameter.wrapped if isinstance(parameter, CaseParameter) else parameter
        if case is None:
            return False
        fitted = session.fit(case, item)
        for trait in session.traits_asked_of(fitted):
            item.add_marker(trait)
        if isinstance(parameter, CaseParameter):
            parameter.wrapped = fitted
    except LeftOut:
        raise
    except Exception:  # The test itself will show it, and the other tests still run.
        pass
    return True
