from __future__ import annotations

import faulthandler
import os
import random
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnx


def optimize_in_child(before: Path, python: str) -> onnx.ModelProto:
    """In a process of its own, so that no way of dying can pass for success."""
    with tempfile.TemporaryDirectory() as folder:
        after = Path(folder, "after.onnx")
        command = [python, __file__, str(before), str(after)]
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
        try:
            child.wait()
        finally:
            with suppress(OSError, AttributeError):
                os.killpg(child.pid, signal.SIGKILL)
        if not after.exists():
            sys.exit(f"FAULT: the optimizer gave no model (exit code {child.returncode})")
        return onnx.load_model_from_string(after.read_bytes())


def main(
    load_optimizer: Callable[[], Any],
    check: Callable[..., None] | None,
    seconds: float,
    python: str,
) -> None:
    faulthandler.enable()
    if len(sys.argv) == 3:
        optimize = load_optimizer()
        random.seed(0)
        np.random.seed(0)
        faulthandler.dump_traceback_later(seconds, exit=True)
        result = optimize(onnx.load(sys.argv[1]))
        if not isinstance(result, onnx.ModelProto):
            sys.exit(f"the optimizer returned {type(result).__name__}, not a ModelProto")
        Path(sys.argv[2]).write_bytes(result.SerializeToString())
        os._exit(0)  # The optimizer may have left threads running.

    before = Path(__file__).resolve().with_name("before.onnx")
    python = python if Path(python).is_file() else sys.executable
    print(f"Running the optimizer under {python}", flush=True)
    after = optimize_in_child(before, python)
    if check is not None:
        check(onnx.load(str(before)), after)
    print("OK: the fault is gone")
