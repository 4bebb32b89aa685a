from __future__ import annotations

import faulthandler
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from onnx_conformance.reproducer.parts.check import check
from onnx_conformance.reproducer.parts.files import enter_project, stored
from onnx_conformance.reproducer.parts.outcomes import FaultFound, NotChecked

MOST_CALLS, SECONDS_FOR_REPEATS = 40, 2  # Some faults show in one call of many.


def serve(load_optimizer: Callable[[], Any], folder: Path, seconds: float) -> None:
    """The child process: notes in `folder` how far it got, and leaves each result there."""
    optimize = load_optimizer()
    if "onnxruntime" in sys.modules:  # Its Windows build does not read ORT_DISABLE_TELEMETRY.
        sys.modules["onnxruntime"].disable_telemetry_events()
    (folder / "loaded").touch()
    deadline = time.monotonic() + SECONDS_FOR_REPEATS
    for call in range(MOST_CALLS):
        random.seed(0)
        np.random.seed(0)
        faulthandler.dump_traceback_later(seconds, exit=True)
        result = optimize(onnx.load(str(stored("before.onnx"))))
        if not isinstance(result, onnx.ModelProto):
            sys.exit(f"the optimizer returned {type(result).__name__}, not a ModelProto")
        (folder / f"{call}.onnx").write_bytes(result.SerializeToString())
        if time.monotonic() > deadline:
            break
    (folder / "done").touch()
    os._exit(0)  # The optimizer may have left threads running.


def results_under(python: str, was: str) -> list[bytes]:
    """In a process of its own, so that no way of dying can pass for success."""
    print(f"Running the optimizer under {python}, in {Path.cwd()}", flush=True)
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryFile() as log:
        command, folder = [python, __file__, "--serve", name], Path(name)
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stderr=log, start_new_session=True
        )
        try:
            child.wait()
        finally:
            with suppress(OSError, AttributeError):
                os.killpg(child.pid, signal.SIGKILL)
        if (folder / "done").exists():
            return list(dict.fromkeys(it.read_bytes() for it in sorted(folder.glob("*.onnx"))))
        log.seek(0)
        sys.stderr.write(printed := log.read().decode(errors="replace"))
        if not (folder / "loaded").exists():
            raise NotChecked("the optimizer cannot be loaded here")
        # A program, or an import inside a function, finds a package missing only now.
        error = re.search(
            r"(?m)^[\w.]*\b(ImportError|ModuleNotFoundError|Unsupported)\b.*", printed
        )
        if error and error[1] not in was:
            raise NotChecked(f"the optimizer did not run: {error[0]}")
        raise FaultFound(f"the optimizer gave no model (exit code {child.returncode})")


def verify(found: dict[str, Any], rules: dict[str, Any]) -> None:
    enter_project(found["files"])
    try:
        results = results_under(sys.executable, found["fault"])
    except NotChecked:
        if not (python := Path(found["python"]).expanduser()).is_file():
            raise
        results = results_under(str(python.absolute()), found["fault"])
    before = onnx.load(str(stored("before.onnx")))
    for result in results:
        check(before, onnx.load_model_from_string(result), rules)
    if stored("after.onnx").exists() and "session" not in rules:
        with suppress(FaultFound):  # A check that passes the faulty result says nothing.
            check(before, onnx.load(str(stored("after.onnx"))), rules)
            raise NotChecked("no fault shows in after.onnx either; it may take onnx-conformance")


def main(load_optimizer: Callable[[], Any], found: dict[str, Any], rules: dict[str, Any]) -> None:
    faulthandler.enable()
    # A character that Windows' code page lacks must not pass for a fault.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if sys.argv[1:2] == ["--serve"]:
        serve(load_optimizer, Path(sys.argv[2]), found["seconds"])
    try:
        verify(found, rules)
    except FaultFound as fault:
        sys.exit(f"FAULT: {fault}")
    except NotChecked as reason:
        print(f"NOT CHECKED: {reason}", file=sys.stderr)
        sys.exit(2)
    print("OK: the fault is gone")
