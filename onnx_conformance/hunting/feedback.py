"""The feedback of a hunt: which rewrites the optimizer made, and on what kind of nodes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import prod
from zlib import crc32

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, numpy_helper

from onnx_conformance.files import is_external
from onnx_conformance.hunting.plan import SeenRewrite
from onnx_conformance.protos.declarations import dimensions
from onnx_conformance.protos.index import GraphIndex
from onnx_conformance.protos.walk import opset_of, subgraphs
from onnx_conformance.triage.changes import changes, operators_of

_MOST_REPEATS = 2
_MOST_VALUES_READ = 64


def rewrites_in(before: ModelProto, after: ModelProto) -> list[SeenRewrite]:
    if not (changed := changes(before, after)):
        return []
    facts = _Facts(before)
    return [
        SeenRewrite(
            _without_long_runs(operators_of(before, change.rewritten)),
            change.nodes,
            facts.features(change.nodes),
        )
        for change in changed
    ]


def _without_long_runs(operators: Counter[str]) -> tuple[str, ...]:
    """Three Transposes in a row meet the rewrite that two do."""
    counts = operators.items()
    return tuple(name for name, count in counts for _ in range(min(count, _MOST_REPEATS)))


class _Facts:
    """What guards ask about, coarsely enough that news of it runs out."""

    def __init__(self, model: ModelProto) -> None:
        graph = model.graph
        self._index = GraphIndex(graph)
        self._opset = opset_of(model)
        self._types = {it.name: it.type for it in (*graph.input, *graph.value_info, *graph.output)}
        self._outputs = {value.name for value in graph.output}

    def features(self, indices: Sequence[int]) -> frozenset[int]:
        """Of the changed nodes, and apart from those of their producers, which a rewrite reads."""
        changed = [self._index.nodes[index] for index in indices]
        sources = (self._index.producer(name) for node in changed for name in node.input)
        producers = (it for it in sources if it is not None and it.input)
        return frozenset(
            crc32(repr((is_producer, node.op_type, fact)).encode())
            for is_producer, nodes in enumerate((changed, producers))
            for node in nodes
            for fact in self._about(node)
        )

    def _about(self, node: NodeProto) -> Iterator[object]:
        yield "opset", self._opset // 4
        uses = (len(self._index.readers[it]) + (it in self._outputs) for it in node.output[:3])
        yield "outputs", [min(count, 2) for count in uses]
        for attribute in node.attribute if not any(subgraphs(node)) else ():
            numbers = [attribute.i, attribute.f, *attribute.ints, *attribute.floats]
            yield attribute.name, attribute.s, _kinds(np.array(numbers))
        for place, name in enumerate(node.input[:4]):
            yield from ((place, fact) for fact in self._about_operand(name))

    def _about_operand(self, name: str) -> Iterator[object]:
        if (tensor := self._index.constants.get(name)) is not None:
            yield "constant", tensor.data_type
            yield "constant of rank", len(tensor.dims), prod(tensor.dims) == 1
            if _is_readable(tensor):
                yield "values", _kinds(numpy_helper.to_array(tensor).astype(float))
        elif (kind := self._types.get(name)) is not None:
            dims = dimensions(kind) or []
            yield "type", kind.tensor_type.elem_type
            yield "rank", len(dims), all(isinstance(size, int) for size in dims)


def _is_readable(tensor: TensorProto) -> bool:
    is_real = tensor.data_type not in (
        TensorProto.STRING,
        TensorProto.COMPLEX64,
        TensorProto.COMPLEX128,
    )
    return is_real and prod(tensor.dims) <= _MOST_VALUES_READ and not is_external(tensor)


def _kinds(numbers: np.ndarray) -> tuple[bool, ...]:
    tests = (numbers < 0, numbers == 0, numbers == 1, numbers > 1)
    return tuple(bool(test.any()) for test in tests)
