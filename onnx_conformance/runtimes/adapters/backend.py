from __future__ import annotations

import importlib
import sys
from typing import Any

ARGUMENT = ""  # The module.
sys.path.insert(0, "")
BACKEND = importlib.import_module(ARGUMENT)
VERSION = getattr(sys.modules[ARGUMENT.partition(".")[0]], "__version__", "")
PREPARE = BACKEND.prepare
# One for a GPU may have no other device.
DEVICE = "CPU" if getattr(BACKEND, "supports_device", bool)("CPU") else "CUDA"


def load(model: Any) -> Any:
    prepared = PREPARE(model, DEVICE)
    names = [it.name for it in model.graph.input]
    return lambda feed: prepared.run([feed[it] for it in names if it in feed])
