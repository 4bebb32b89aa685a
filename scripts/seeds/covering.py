"""Greedy set cover, and what a pass may branch on in a model."""

import heapq
from collections.abc import Callable, Hashable, Iterator, Mapping, Set
from typing import TypeVar

import numpy as np
from onnx import ModelProto, numpy_helper

from onnx_conformance.protos.index import GraphIndex
from onnx_conformance.protos.schemas import decode

Key = TypeVar("Key", int, str)
_EXACT = ("axis", "axes", "perm")


def cover(
    shown: Mapping[Key, Set[Hashable]],
    known: Set[Hashable] = frozenset(),
    cost: Callable[[Key], float] = lambda _: 1,
    worth: Callable[[Hashable], float] = lambda _: 1,
) -> Iterator[Key]:
    """The keys that show the most that is new for their cost, best first, until all is shown."""
    seen = set(known)

    def entry(key: Key) -> tuple[float, Key]:
        return -sum(map(worth, shown[key] - seen)) / cost(key), key

    # A gain only falls, so one that is still the best when it is worked out again is the best.
    heap = sorted(map(entry, shown))
    while heap:
        gain, key = fresh = entry(heapq.heappop(heap)[1])
        if gain and heap and fresh > heap[0]:
            heapq.heappush(heap, fresh)
        elif gain:
            seen |= shown[key]
            yield key


def traits(model: ModelProto) -> Iterator[tuple[Hashable, ...]]:
    """Each starts with the position and the operator of a node of the main graph."""
    index = GraphIndex(model.graph)
    inputs = {it.name: it.type.tensor_type for it in model.graph.input}
    outputs = {it.name for it in model.graph.output}
    for at, node in enumerate(index.nodes):
        where = at, node.op_type
        yield *where, "outputs", tuple(it in outputs for it in node.output)
        for it in node.attribute:
            yield *where, it.name
            yield *where, it.name, str(decode(it)) if it.name in _EXACT else kind_of(decode(it))
        for place, name in enumerate(node.input):
            if name in index.constants:
                values = numpy_helper.to_array(index.constants[name])
                yield *where, place, "values", kind_of(values), len(np.unique(values)) > 1
                yield *where, place, "shape", values.shape
            elif name in inputs:
                yield *where, place, name, inputs[name].elem_type, len(inputs[name].shape.dim)
            else:
                yield *where, place, index.producers.get(name), len(index.readers[name])


def kind_of(value: object) -> Hashable:
    """A word itself, and for numbers, which of negative, zero, one and others they hold."""
    if isinstance(value, int | float | list | np.ndarray) and np.asarray(value).dtype.kind in "iuf":
        values = np.ravel(value)
        return frozenset(np.where(values == 1, 2, np.sign(np.nan_to_num(values))).tolist())
    return value if isinstance(value, str) else None
