from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import onnx

from onnx_conformance.reproducer.parts.run import run_original, run_result, start


def check(before: onnx.ModelProto, after: onnx.ModelProto, rules: dict[str, Any]) -> None:
    steps: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {}
    if "runtime-only" not in rules.get("allow", ()):
        steps["pass the full checker"] = (
            lambda: onnx.checker.check_model(before, full_check=True),
            lambda: onnx.checker.check_model(after, full_check=True),
        )
    if "session" not in rules:
        steps["load in onnxruntime"] = (lambda: start(before, rules), lambda: start(after, rules))
    steps["run in onnxruntime"] = (
        lambda: run_original(before, rules),
        lambda: run_result(before, after, rules),
    )
    for name, (on_original, on_result) in steps.items():
        try:
            on_original()
        except Exception:
            continue
        print(f"The original can {name}. Trying the optimized model.", flush=True)
        try:
            on_result()
        except Exception as error:
            sys.exit(f"FAULT: the optimized model does not {name}: {error}")
