"""Finds transforms and their cases by their files, so that no central list names them."""

from difflib import get_close_matches
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from onnx_conformance.errors import UsageError

DRAW_PREFIX = "draw_"
"""A strategy's draw is the case `draw_<hash of its model>`."""
SUITE_PACKAGE = "onnx_conformance.test_transforms"
SHIPPED_INI = Path(__file__).parents[1] / "suite" / "pytest.ini"


def folder(name: str) -> Path:
    """Where `generators`, `transforms`, `test_transforms` or `golden` lies in this installation."""
    return Path(import_module(f"onnx_conformance.{name}").__path__[0])


@cache
def _families() -> dict[str, str]:
    """The family of each transform. A file that starts with `_` holds a family's helpers."""
    files = sorted(folder("transforms").glob("[!_]*/[!_]*.py"))
    return {file.stem: file.parent.name for file in files}


def transform_names(family: str | None = None) -> list[str]:
    return [name for name, home in _families().items() if family in (None, home)]


def family_of(transform: str) -> str:
    if transform not in _families():
        near = get_close_matches(transform, _families(), n=1)
        hint = f"did you mean {near[0]}?" if near else "`onnx-conformance list` names them all"
        raise UsageError(f"there is no transform {transform!r}; {hint}")
    return _families()[transform]


def transform_module(transform: str) -> ModuleType:
    return import_module(f"onnx_conformance.transforms.{family_of(transform)}.{transform}")


def generator_module(transform: str) -> ModuleType:
    return import_module(f"onnx_conformance.generators.{family_of(transform)}.{transform}")


def test_cases_module() -> ModuleType:
    return import_module("onnx_conformance.generators.test_cases")
