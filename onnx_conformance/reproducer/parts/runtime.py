from __future__ import annotations

import faulthandler
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import onnx

from onnx_conformance.reproducer.parts.files import enter_project, stored, stored_values
from onnx_conformance.reproducer.parts.outcomes import FaultFound, NotChecked
from onnx_conformance.reproducer.parts.outputs import (
    check_all_elements,
    check_known_elements,
    paired,
)

SOUND, FAULT, NOT_CHECKED = 70, 71, 72  # No way of dying gives these.
TRIES = 3  # A read past an array does not show on every run.
NUDGE = 1e-5  # Stands in for the original's sensitivity, which only onnxruntime could measure.


def check_runtime(load: Callable[..., Any], rules: dict[str, Any]) -> None:
    model = onnx.load(str(stored("before.onnx")))
    try:
        outputs = load(model, **rules["keywords"])(stored_values("inputs.npz", model.graph.input))
    except Exception as error:
        raise NotChecked(f"the runtime refuses the model: {error}") from None
    if len(outputs) != len(model.graph.output):
        raise FaultFound(f"{len(model.graph.output)} outputs became {len(outputs)}")
    expected = stored_values("expected.npz", model.graph.output)
    for place, output in enumerate(model.graph.output):
        right = expected.get(output.name)
        tensors = [*paired(output.name, right, outputs[place], rules)] if right is not None else []
        for name, was, now in tensors:
            check_known_elements(name, was, now, rules)
            nudged = [was * (1 + NUDGE)] if was.dtype.kind == "f" else []
            with suppress(NotChecked):  # Another runtime does round otherwise.
                check_all_elements(name, was, now, nudged, rules)


def serve_runtime(load_runtime: Callable[[], Any], seconds: float, rules: dict[str, Any]) -> int:
    try:
        load = load_runtime()
        if "onnxruntime" in sys.modules:  # Its Windows build does not read ORT_DISABLE_TELEMETRY.
            sys.modules["onnxruntime"].disable_telemetry_events()
        for _ in range(TRIES):
            faulthandler.dump_traceback_later(seconds, exit=True)
            check_runtime(load, rules)
    except FaultFound as fault:
        print(f"FAULT: {fault}", file=sys.stderr)
        return FAULT
    except Exception:
        traceback.print_exc()
        return NOT_CHECKED
    return SOUND


def main(load_runtime: Callable[[], Any], found: dict[str, Any], rules: dict[str, Any]) -> None:
    if "--serve" in sys.argv:
        sys.exit(serve_runtime(load_runtime, found["seconds"], rules))
    enter_project(found["files"])
    code = subprocess.call([sys.executable, __file__, "--serve"])
    if code == NOT_CHECKED and (python := Path(found["python"]).expanduser()).is_file():
        code = subprocess.call([str(python.absolute()), __file__, "--serve"])
    if code == NOT_CHECKED:
        print("NOT CHECKED: the runtime did not run the model", file=sys.stderr)
        sys.exit(2)
    if code != SOUND:
        sys.exit(1 if code == FAULT else f"FAULT: the runtime died or hung (exit code {code})")
    print("OK: the fault is gone")
