from __future__ import annotations

import importlib
import operator
import os
import sys


def from_module(module: str, function: str, folders: list[str]) -> object:
    sys.path[:0] = map(os.path.abspath, map(os.path.expanduser, folders))
    return operator.attrgetter(function)(importlib.import_module(module))
