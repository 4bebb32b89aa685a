from __future__ import annotations

import sys
from typing import Any

import numpy as np
import onnx

from onnx_conformance.reproducer.parts.run import run


def compare(name: str, expected: Any, got: Any, tolerance: float | None) -> None:
    if isinstance(expected, list) and isinstance(got, list):
        if len(expected) != len(got):
            sys.exit(f"FAULT: {name} had {len(expected)} items and now has {len(got)}")
        for index, item in enumerate(expected):
            compare(f"{name}[{index}]", item, got[index], tolerance)
        return
    expected, got = np.asarray(expected), np.asarray(got)
    if (expected.dtype, expected.shape) != (got.dtype, got.shape):
        was, now = (f"{array.dtype}{list(array.shape)}" for array in (expected, got))
        sys.exit(f"FAULT: {name} was {was} and is now {now}")
    same = np.asarray(expected == got)
    if expected.dtype.kind == "f":
        if tolerance is None:  # This output was right: ask for half of its digits.
            largest = np.abs(expected[np.isfinite(expected)]).max(initial=1)
            tolerance = float(np.sqrt(np.finfo(expected.dtype).eps) * largest)
        same = np.isclose(got.astype(float), expected.astype(float), 0, tolerance, equal_nan=True)
    if not same.all():
        first = tuple(np.argwhere(~same)[0].tolist())
        sys.exit(
            f"FAULT: {name}{list(first)}: expected {expected[first]}, got {got[first]}; "
            f"{np.sum(~same)} of {same.size} elements differ by more than {tolerance or 0:.2g}"
        )


def check(before: onnx.ModelProto, after: onnx.ModelProto, tolerances: dict[str, float]) -> None:
    expected, got = run(before), run(after)
    for name in expected:
        compare(f"output {name!r}", expected[name], got.get(name), tolerances.get(name))
