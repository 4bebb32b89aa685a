"""Says whether an ONNX optimizer is sound, and which rewrites it applies."""

import os
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from onnx_conformance.errors import Unsupported, UsageError
    from onnx_conformance.optimizing import optimize
    from onnx_conformance.oracle import assert_equivalent, compare
    from onnx_conformance.oracle.verdict import Verdict
    from onnx_conformance.protos.adapters import Adapters

__version__ = "1.0.0"
__all__ = [
    "Adapters",
    "Unsupported",
    "UsageError",
    "Verdict",
    "assert_equivalent",
    "compare",
    "optimize",
]

# Both libraries read these on import, and would otherwise use the network by themselves.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["POLYGRAPHY_AUTOINSTALL_DEPS"] = "0"
# OpenVINO has no such switch, but does without this package where it cannot be imported.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

# In a checkout, generators/, transforms/, test_transforms/ and golden/ lie beside the package.
if not Path(__file__).with_name("transforms").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

_HOMES = {
    "Adapters": "protos.adapters",
    "Unsupported": "errors",
    "UsageError": "errors",
    "Verdict": "oracle.verdict",
    "assert_equivalent": "oracle",
    "compare": "oracle",
    "optimize": "optimizing",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `compare` loads neither graphsurgeon nor a transform."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
