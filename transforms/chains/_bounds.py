"""Nodes that compute min(max(x, low), high) with two numbers."""

from dataclasses import dataclass
from math import inf, isnan
from typing import Any

import numpy as np

from onnx_conformance.rewrite import Graph, Node, Outcome, Refused, Tensor


@dataclass(frozen=True)
class Bounds:
    """Where they cross, every value becomes `high`."""

    low: float = -inf
    high: float = inf

    def __post_init__(self) -> None:
        if isnan(self.low) or isnan(self.high):
            raise Refused("a bound is NaN")

    def clip(self, value: float) -> float:
        return min(max(value, self.low), self.high)

    def then(self, outer: "Bounds") -> "Bounds":
        """The bounds of both in a row: what they make of the smallest and the largest value."""
        return Bounds(outer.clip(self.clip(-inf)), outer.clip(self.clip(inf)))


def default_bounds(dtype: np.dtype[Any]) -> Bounds:
    """What a Clip without bounds does: it turns an infinity into the nearest finite number."""
    if dtype.kind in "iu":
        return Bounds(np.iinfo(dtype).min, np.iinfo(dtype).max)
    if dtype not in (np.float16, np.float32, np.float64):
        raise Refused(f"onnxruntime cannot clip {dtype}")
    # onnxruntime may clip float16 as float32, and then leaves an infinity unless a bound is given.
    limits = np.finfo(np.promote_types(dtype, np.float32))
    return Bounds(float(limits.min), float(limits.max))


def replace_with_clip(graph: Graph, root: Node, x: Tensor, bounds: Bounds) -> Outcome:
    default = default_bounds(graph.dtype(x))
    low = None if bounds.low == default.low else bounds.low
    high = None if bounds.high == default.high else bounds.high
    return graph.replace(root, "Clip", [x], min=low, max=high)
