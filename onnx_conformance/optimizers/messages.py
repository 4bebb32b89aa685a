"""Says why an optimizer does not load, and what to install."""

import re

from onnx_conformance.files.shell import command_line
from onnx_conformance.files.stable import stable
from onnx_conformance.optimizers.known import KNOWN_OPTIMIZERS
from onnx_conformance.optimizers.spec import Adapter

_DISTRIBUTIONS = {"onnx_graphsurgeon": "onnx-graphsurgeon", "google": "protobuf", "yaml": "pyyaml"}


def cannot_load(adapter: Adapter, python: str, cause: str) -> str:
    spec = adapter.spec
    message = f"cannot load the optimizer {spec!r}: it {stable(cause)}"
    missing = re.search(r"No module named '(\w+)'", cause)
    if missing is None:
        return message
    module = missing[1]
    package = _DISTRIBUTIONS.get(module, module)
    install = command_line([python, "-m", "pip", "install"])
    if spec.startswith((f"{module}:", f"{module}.")) and module not in KNOWN_OPTIMIZERS:
        advice = f"run from the folder that holds it, or install its package with `{install} ...`"
    elif spec in KNOWN_OPTIMIZERS and adapter.module != package:
        advice = f"install it with `{install} {adapter.module} {package}`"
    else:
        advice = f"install it with `{install} {package}`"
    return f"cannot load the optimizer {spec!r}: no module named {module!r}; {advice}"
