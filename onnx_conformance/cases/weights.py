"""Seeded constants whose elements all differ, so that a mixed-up axis changes the output.

They use only exact arithmetic on RandomState's frozen stream: every machine gets the same bytes.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState
from numpy.typing import DTypeLike

from onnx_conformance.protos.schemas import Array


@dataclass(frozen=True)
class Weights:
    fill: Callable[[RandomState], Array]


def weights(*shape: int, dtype: DTypeLike = np.float32, positive: bool = False) -> Weights:
    """Floats of size 0.25 to 2 that float16 cannot hold, or integers of size 1 to 9."""
    kind = np.dtype(dtype).kind

    def fill(random: RandomState) -> Array:
        if kind == "b":
            return np.asarray(random.randint(0, 2, shape), dtype)
        sizes = random.randint(1, 10, shape) if kind in "iu" else random.uniform(0.25, 2, shape)
        signs = 1 if positive or kind == "u" else random.randint(0, 2, shape) * 2 - 1
        return np.asarray(sizes * signs).astype(dtype)

    return Weights(fill)


def variances(*shape: int, dtype: DTypeLike = np.float32) -> Weights:
    """Log-uniform from 1e-6 to 1. Beside larger ones, a wrong epsilon would stay hidden."""

    def fill(random: RandomState) -> Array:
        smallest = -8 if np.dtype(dtype) == np.float16 else -19
        exponents = random.randint(smallest, 1, shape)
        return np.asarray(np.ldexp(random.uniform(0.5, 1, shape), exponents)).astype(dtype)

    return Weights(fill)
