from __future__ import annotations

import os
import re
import tempfile
from functools import lru_cache
from typing import Any

import onnx.parser
import onnxruntime

onnxruntime.disable_telemetry_events()  # Its Windows build does not read ORT_DISABLE_TELEMETRY.
ARGUMENT = ""  # The provider.
VERSION = onnxruntime.__version__
TRIVIAL = onnx.parser.parse_model(
    '<ir_version: 7, opset_import: ["": 13]> g (float[1] x) => (float[1] y) { y = Relu(x) }'
)


def start(model: Any, disabled: list[str], log: int = 4) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = log
    session = onnxruntime.InferenceSession(
        model.SerializeToString(),
        options,
        [ARGUMENT],
        disabled_optimizers=disabled,
        enable_fallback=False,
    )
    if ARGUMENT not in session.get_providers():  # It only warns where a driver is missing.
        raise RuntimeError(f"{ARGUMENT} does not start, and the CPU would take its place")
    return session


def load(model: Any, passes: list[str] | None = None) -> Any:
    session = start(model, [] if passes is None else [*set(pass_names()) - set(passes)])
    return lambda feed: session.run(None, feed)


def fired(model: Any, modified: str = "1") -> list[str]:
    """Only its log tells."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        errors = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            start(model, [], log=1)
        finally:
            os.dup2(errors, 2)
            os.close(errors)
        log.seek(0)
        text = log.read().replace("\0", "")  # It is UTF-16 on Windows.
    return re.findall(rf"GraphTransformer (\w+) modified: {modified}", text)


@lru_cache(maxsize=None)  # noqa: UP033
def pass_names() -> list[str]:
    return list(dict.fromkeys(fired(TRIVIAL, modified="")))


if ARGUMENT not in (PROVIDERS := onnxruntime.get_available_providers()):
    raise RuntimeError(f"this build has only the providers {', '.join(PROVIDERS)}")
start(TRIVIAL, [])
