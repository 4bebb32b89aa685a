"""A static export writes the input's sizes into Reshape targets. This takes them out again."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from operator import mul

import numpy as np

from onnx_conformance.rewrite import Graph, Node, Shape

Sizes = tuple[int, ...]


def target_loosener(graph: Graph) -> Callable[[Node], None]:
    """Notes each Reshape's sizes now, and adapts its target once its input has symbols."""
    reshapes = (
        it for scope in graph.main.with_nested() for it in scope.ordered() if it.op == "Reshape"
    )
    before = {it: (_sizes(it.inputs[0].shape), _sizes(it.outputs[0].shape)) for it in reshapes}

    def loosen(node: Node) -> None:
        source, result = before.get(node, (None, None))
        if source is None or result is None or not node.inputs[1].is_constant:
            return
        free = [axis for axis, dim in enumerate(node.inputs[0].shape or ()) if isinstance(dim, str)]
        copies = not graph.argument(node, "allowzero")
        target = _loose_target(source, result, free, copies)
        given = graph.values(node.inputs[1]).tolist()
        if free and target is not None and target != given and not _follows(given, target):
            graph.rewire(node, 1, np.array(target, np.int64))

    return loosen


def _sizes(shape: Shape | None) -> Sizes | None:
    sizes = tuple(dim for dim in shape or () if isinstance(dim, int) and dim > 0)
    return sizes if sizes == shape else None


def _loose_target(source: Sizes, result: Sizes, free: list[int], copies: bool) -> list[int] | None:
    """0 where a free axis stays in place, and -1 for the one axis that takes in the others."""
    spans_in, spans_out = _spans(source), _spans(result)
    target = list(result)
    for axis in free:
        low, high = spans_in[axis]
        if copies and spans_out[axis : axis + 1] == [(low, high)]:
            target[axis] = 0
            continue
        holders = (i for i, (a, b) in enumerate(spans_out) if a <= low and high <= b and target[i])
        if (holder := next(holders, None)) is None:
            return None
        target[holder] = -1
    return target if target.count(-1) <= 1 else None


def _spans(sizes: Sizes) -> list[tuple[int, int]]:
    """For each axis, the number of elements in the axes before it, without and with it."""
    return list(pairwise(accumulate(sizes, mul, initial=1)))


def _follows(given: list[int], loose: list[int]) -> bool:
    """Whether the model's own target leaves open all that the loose one does."""
    return all(own <= 0 for own, size in zip(given, loose, strict=True) if size <= 0)
