from __future__ import annotations

import sys
from typing import Any

import numpy as np
import onnx

from onnx_conformance.reproducer.parts.run import run_original, run_result


def compare(name: str, expected: Any, got: Any, rules: dict[str, Any]) -> None:
    """Only the elements that were wrong are looked at: in others, rounding may explain a lot."""
    if isinstance(expected, list) and isinstance(got, list):
        if len(expected) != len(got):
            sys.exit(f"FAULT: {name} had {len(expected)} items and now has {len(got)}")
        for index, item in enumerate(expected):
            compare(f"{name}[{index}]", item, got[index], rules)
        return
    expected, got = np.asarray(expected), np.asarray(got)
    are_floats = expected.dtype.kind == got.dtype.kind == "f"
    may_differ_in_type = are_floats and "retyped" in rules.get("allow", ())
    if expected.shape != got.shape or (expected.dtype != got.dtype and not may_differ_in_type):
        was, now = (f"{array.dtype}{list(array.shape)}" for array in (expected, got))
        sys.exit(f"FAULT: {name} was {was} and is now {now}")
    for place, tolerance in rules.get("tolerances", {}).get(name, {}).items():
        old, new = expected.flat[place], got.flat[place]
        if not (
            np.isclose(float(new), float(old), 0, tolerance, True) if are_floats else old == new
        ):
            where = [int(it) for it in np.unravel_index(place, expected.shape)]
            sys.exit(f"FAULT: {name}{where}: expected {old}, got {new} (tolerance {tolerance:.2g})")


def check(before: onnx.ModelProto, after: onnx.ModelProto, rules: dict[str, Any]) -> None:
    expected = run_original(before, rules)
    try:
        got = run_result(before, after, rules)
    except Exception as error:
        sys.exit(f"FAULT: the optimized model does not run in onnxruntime: {error}")
    if len(got) != len(expected):
        sys.exit(f"FAULT: there were {len(expected)} outputs, and now there are {len(got)}")
    for place, output in enumerate(before.graph.output):
        compare(output.name, expected[place], got[place], rules)
