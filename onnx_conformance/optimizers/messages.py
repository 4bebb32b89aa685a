"""Words an optimizer's failures, in the same way on every run."""

import re
import shlex

from onnx_conformance.files.relative import with_relative_paths
from onnx_conformance.optimizers.known import KNOWN_OPTIMIZERS
from onnx_conformance.optimizers.spec import Adapter

SCRATCH_PREFIX = "onnx-optimizer-"
_MAX_LENGTH = 400
_MAX_OUTPUT = 8000
_LOADED_MODULES = re.compile(r"^Extension modules: .*", re.MULTILINE)
_LIBRARIES = r"[/\\](?:(?:site|dist)-packages|python3\.\d+t?(?![/\\]\w+-packages))[/\\]"
_VARYING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\x1b\[[0-9;]*[A-Za-z]", ""),
        (rf"[^\s'\"(]*/{SCRATCH_PREFIX}\w+(/[^/\s'\")]+)?", "<temp>"),
        (r"(/var)?/tmp/tmp\w{8}", "<temp>"),
        (rf"(?<=File \")[^\"\n]*{_LIBRARIES}|[^\s'\"(]*{_LIBRARIES}", ""),
        (r"\b0x[0-9a-fA-F]{6,}\b", "<address>"),
        (r"\b\d{14,15}\b", "<address>"),
        (r"(?i)\b(pid|process|thread)([ =:]+)\d+", r"\1\2<id>"),
        (r"(\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d([.,]\d+)?", "<time>"),
        (r"\b\d+\.\d+ ?(ms|s|sec|seconds)\b", "<time>"),
    ]
]
_DISTRIBUTIONS = {"onnx_graphsurgeon": "onnx-graphsurgeon", "google": "protobuf", "yaml": "pyyaml"}


def stable_output(text: str) -> str:
    """Its end, without absolute paths, addresses, process ids or times."""
    text = _LOADED_MODULES.sub("", text)[-_MAX_OUTPUT:].encode(errors="replace").decode()
    for pattern, replacement in _VARYING:
        text = pattern.sub(replacement, text)
    return with_relative_paths(text.strip())


def stable(text: str) -> str:
    """The same as one short line."""
    text = re.sub(r"[\s\x00-\x1f\x7f]+", " ", stable_output(text[: 4 * _MAX_LENGTH])).strip()
    return text if len(text) <= _MAX_LENGTH else text[:_MAX_LENGTH] + "..."


def with_last_line(summary: str, output: str) -> str:
    """A program that gives up says why in its last line. Before a segfault, that line is noise."""
    gave_up = summary.startswith(("exited", "wrote no", "was killed by SIGABRT"))
    lines = output.partition("Fatal Python error: ")[0].strip().splitlines()
    return f"{summary}: {lines[-1]}" if gave_up and lines else summary


def cannot_load(adapter: Adapter, python: str, cause: str) -> str:
    spec = adapter.spec
    message = f"cannot load the optimizer {spec!r}: it {stable(cause)}"
    missing = re.search(r"No module named '(\w+)'", cause)
    if missing is None:
        return message
    module = missing[1]
    package = _DISTRIBUTIONS.get(module, module)
    install = f"{shlex.quote(python)} -m pip install"
    if spec.startswith((f"{module}:", f"{module}.")) and module not in KNOWN_OPTIMIZERS:
        advice = f"run from the folder that holds it, or install its package with `{install} ...`"
    elif spec in KNOWN_OPTIMIZERS and adapter.module != package:
        advice = f"install it with `{install} {adapter.module} {package}`"
    else:
        advice = f"install it with `{install} {package}`"
    return f"cannot load the optimizer {spec!r}: no module named {module!r}; {advice}"
