"""Two checks of a reported fault that do not go through the oracle."""

import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

_SECONDS = 300


def script_shows_it(folder: Path) -> bool:
    command = [sys.executable, "-I", str(folder / "repro.py")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=_SECONDS)
    return done.returncode < 0 or "FAULT" in done.stderr


def second_runtime_sees_it(folder: Path) -> bool | None:
    """Whether onnx.reference also tells the two models apart; None where it cannot run them.

    Where it does, the fault is not one of an onnxruntime kernel.
    """
    with np.load(folder / "inputs.npz") as stored:
        feed = dict(stored)
    try:
        before, after = (_run(folder / f"{name}.onnx", feed) for name in ("before", "after"))
    except Exception:  # Its operators raise anything.
        return None
    return not all(map(_same, before, after))


def _run(path: Path, feed: dict[str, Any]) -> list[Any]:
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        return list(ReferenceEvaluator(onnx.load(path)).run(None, feed))


def _same(expected: Any, actual: Any) -> bool:
    expected, actual = np.asarray(expected), np.asarray(actual)
    if expected.shape != actual.shape or expected.dtype != actual.dtype:
        return False
    if expected.dtype.kind != "f":
        return bool(np.array_equal(expected, actual))
    rounding = 16 * float(np.finfo(expected.dtype).eps)
    return bool(np.allclose(actual, expected, rtol=rounding, atol=0, equal_nan=True))
