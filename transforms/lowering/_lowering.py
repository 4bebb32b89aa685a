"""What the lowerings have in common."""

from collections.abc import Callable, Sequence

import numpy as np

from onnx_conformance.rewrite import (
    Array,
    Graph,
    Node,
    Outcome,
    Refused,
    Tensor,
    Transform,
    transform,
)

from .._shared.affine import narrow

MOST_ADDED_BYTES = 256 * 2**20
"""For the copies or the zeros of one constant. A model must stay under protobuf's 2 GB."""
_AFTER_SIMPLIFYING = -10


def lowering(
    root: str | Sequence[str], priority: int = 0
) -> Callable[[Callable[[Graph, Node], Outcome]], Transform]:
    """A transform of `npu`. It gets a node only after those that might remove it altogether."""
    return transform(root, presets=["npu"], priority=_AFTER_SIMPLIFYING + priority)


def count_channels(graph: Graph, x: Tensor) -> int:
    match graph.shape(x):
        case [_, int(channels), *_] if channels:
            return channels
    raise Refused("BatchNormalization needs a known number of channels")


def emit_batchnorm(
    graph: Graph, x: Tensor, channels: int, scale: Array | None, shift: Array | None
) -> Tensor:
    """x · scale + shift. With mean 0, variance 1 and ε = 0, nothing else is rounded."""
    parameters = (1.0 if scale is None else scale, 0.0 if shift is None else shift, 0.0, 1.0)
    constants = [narrow(np.broadcast_to(it, channels), graph.dtype(x)) for it in parameters]
    return graph.emit("BatchNormalization", [x, *constants], epsilon=0.0)
