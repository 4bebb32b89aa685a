"""Where algebra that holds for real numbers changes a float result by more than its last digits."""

from typing import Any

import numpy as np

from onnx_conformance.rewrite import Array, Graph, Refused, Tensor

from .affine import Affine
from .steps import feeds_a_step

# By bytes an element. Pixel means and trained biases stay below, and keep most digits of x.
_LARGEST_OFFSET = {2: 256, 4: 1000, 8: 10**7}


def require_no_step_after(graph: Graph, result: Tensor) -> None:
    """For a rewrite that rounds otherwise: Floor(41 / 41) is 1, and Floor(41 · (1 / 41)) is 0."""
    if feeds_a_step(graph, result):
        raise Refused("other rounding could move the result across a step, or out of a domain")


def is_exact(scale: Array | None) -> bool:
    """Whether it holds only powers of two, by which floats are scaled without rounding."""
    return scale is None or bool((np.abs(np.frexp(scale)[0]) == 1 / 2).all())


def require_small_offset(graph: Graph, step: Affine) -> None:
    """Such a shift rounds x on purpose, or takes a like offset away before that costs digits."""
    if step.shift is None:
        return
    # x · s + t is (x + t / s) · s: a normalization's t is large only because its s is.
    offset = np.abs(step.shift) / (1 if step.scale is None else np.maximum(np.abs(step.scale), 1))
    if (offset > _LARGEST_OFFSET[graph.dtype(step.x).itemsize]).any():
        raise Refused("a constant dwarfs x, so the order of the sums matters")


def require_small_bias(graph: Graph, result: Tensor, weight: Array, bias: Array | None) -> None:
    """The same for a layer's own bias, before its result is multiplied out."""
    if bias is not None:
        gain = np.asarray(np.abs(weight).sum() / max(bias.size, 1))
        require_small_offset(graph, Affine(result, gain, bias))


def added(first: Array | None, second: Array, dtype: np.dtype[Any]) -> Array:
    """One shift for two in a row, unless the second is lost, as in log(1 − x + 1e-9)."""
    if first is None:
        return second
    small, large = (np.abs(it).max(initial=0) for it in (second, first))
    if 0 < small < np.sqrt(np.finfo(dtype).eps) / 8 * large:
        raise Refused("the second constant, which may keep the sum from 0, would round away")
    return np.asarray(first + second)
