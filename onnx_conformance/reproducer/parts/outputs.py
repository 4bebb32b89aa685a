from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from onnx_conformance.reproducer.parts.outcomes import FaultFound, NotChecked

UNITS_OF_ROUNDING = 16  # Of the largest value: as much as onnx-conformance always allows.
# A difference this many times what the last bit of the inputs makes is no matter of rounding.
SENSITIVITY_FACTOR = 64


def paired(name: str, expected: Any, got: Any, rules: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    """Each tensor of an output with its name and its counterpart, which has its shape and type."""
    if isinstance(expected, dict) and isinstance(got, dict):
        yield from paired(f"{name}.keys", np.array([*expected]), np.array([*got]), rules)
        values = (np.array([*it.values()], np.float32) for it in (expected, got))
        yield from paired(f"{name}.values", next(values), next(values), rules)
    elif isinstance(expected, list) and isinstance(got, list):
        if len(expected) != len(got):
            raise FaultFound(f"{name} had {len(expected)} items and now has {len(got)}")
        for index, item in enumerate(expected):
            yield from paired(f"{name}[{index}]", item, got[index], rules)
    else:
        expected, got = np.asarray(expected), np.asarray(got)
        is_retyped = expected.dtype.kind == got.dtype.kind == "f" and "retyped" in rules["allow"]
        if expected.shape != got.shape or (expected.dtype != got.dtype and not is_retyped):
            was, now = (f"{array.dtype}{list(array.shape)}" for array in (expected, got))
            raise FaultFound(f"{name} was {was} and is now {now}")
        yield name, expected, got


def distance(expected: Any, got: Any) -> Any:
    if expected.dtype.kind != "f":
        return np.asarray(expected != got, float)
    with np.errstate(all="ignore"):
        gap = np.nan_to_num(abs(expected.astype(float) - got), nan=np.inf, posinf=np.inf)
    return np.where((expected == got) | (np.isnan(expected) & np.isnan(got)), 0, gap)


def mismatch(name: str, expected: Any, got: Any, place: int) -> str:
    where = [int(it) for it in np.unravel_index(place, expected.shape)]
    return f"{name}{where}: expected {expected.flat[place]}, got {got.flat[place]}"


def check_known_elements(name: str, expected: Any, got: Any, rules: dict[str, Any]) -> None:
    """Those that were wrong, each with the tolerance that onnx-conformance found for it."""
    gaps = distance(expected, got)
    for place, tolerance in rules["wrong"].get(name, {}).items():
        if gaps.flat[place] > (tolerance if expected.dtype.kind == "f" else 0):
            raise FaultFound(f"{mismatch(name, expected, got, place)} (tolerance {tolerance:.2g})")


def check_all_elements(
    name: str, expected: Any, got: Any, nudged: list[Any], rules: dict[str, Any]
) -> None:
    """`nudged` is what the original gives when the last bits of its inputs change."""
    gaps, tolerance = distance(expected, got), 0.0
    if expected.dtype.kind == "f":
        gaps = np.where(np.isfinite(expected), gaps, 0)  # The original itself has overflowed.
        sizes = np.where(np.isfinite(expected), abs(expected.astype(float)), 0)
        tolerance = UNITS_OF_ROUNDING * float(np.finfo(expected.dtype).eps) * sizes.max(initial=0)
        tolerance += rules.get("atol", 0) + rules.get("rtol", 0) * sizes
    if (excess := (gaps - tolerance).max(initial=0)) > 0:
        message = mismatch(name, expected, got, int(np.argmax(gaps - tolerance)))
        moves = [distance(expected, it).max() for it in nudged if it.shape == expected.shape]
        if excess > SENSITIVITY_FACTOR * max(moves, default=0):
            raise FaultFound(message)
        raise NotChecked(f"{message}, which rounding may explain")
