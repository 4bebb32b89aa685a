"""A kept child process for the work on a fault that may crash or hang."""

import warnings
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from onnx_conformance.process.child import Child, ChildDied, ChildTimedOut
from onnx_conformance.process.serving import serve

# The suite's cases take under a second. A user's model gets as long as its optimizer does.
_SECONDS = 60
_child = Child(Path(__file__), env={"OPENBLAS_NUM_THREADS": "1"})


def isolated(function: str, *arguments: Any) -> Any:
    """None where the call ends its process, or takes too long.

    The function goes by its `module:name` in this package, so that only the child imports it.
    """
    try:
        return _child.call((function, arguments), _SECONDS)
    except (ChildDied, ChildTimedOut):
        return None


if __name__ == "__main__":
    np.seterr(all="ignore")  # Overflow and NaN are data here.
    warnings.simplefilter("ignore")
    serve(lambda call: resolve_name(f"onnx_conformance.{call[0]}")(*call[1]))
