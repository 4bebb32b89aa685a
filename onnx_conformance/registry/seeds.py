"""Finds the seed families: cases that have no reference transform."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

from onnx_conformance.registry import folder


@cache
def seed_families() -> list[str]:
    """None of them is imported."""
    modules = iter_modules([str(folder("generators") / "seeds")])
    return sorted(it.name for it in modules if not it.name.startswith("_"))


def seed_module(family: str) -> ModuleType:
    return import_module(f"onnx_conformance.generators.seeds.{family}")
