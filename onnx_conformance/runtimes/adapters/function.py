from __future__ import annotations

import importlib
import operator
import os
import sys

ARGUMENT = ""  # module:function, or path/file.py:function.
HOME, _, NAME = ARGUMENT.rpartition(":")
FOLDER, MODULE = os.path.split(HOME[:-3]) if HOME.endswith(".py") else ("", HOME)
sys.path[:0] = [os.path.expanduser(FOLDER), ""]  # noqa: PTH111
load = operator.attrgetter(NAME)(importlib.import_module(MODULE))
VERSION = getattr(sys.modules[MODULE.partition(".")[0]], "__version__", "")


def pass_names() -> list[str]:
    return list(getattr(load, "passes", []))
