from __future__ import annotations

import importlib.util
import operator
import os
import sys


def from_file(path: str, module_name: str, function: str, folders: list[str]) -> object:
    path, *folders = map(os.path.abspath, map(os.path.expanduser, [path, *folders]))
    sys.path[:0] = folders
    spec = importlib.util.spec_from_file_location(module_name, path)
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(module_name, module)
    spec.loader.exec_module(module)
    return operator.attrgetter(function)(module)
