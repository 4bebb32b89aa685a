from __future__ import annotations

import importlib
import operator
import sys


def from_module(module: str, function: str, folders: list[str]) -> object:
    sys.path[:0] = folders
    return operator.attrgetter(function)(importlib.import_module(module))
