"""Cuts some nodes out of a model's main graph, as a model of their own."""

import warnings
from collections.abc import Collection, Iterable
from functools import cached_property
from math import prod

import numpy as np
from onnx import (
    GraphProto,
    ModelProto,
    TensorProto,
    ValueInfoProto,
    helper,
    numpy_helper,
    shape_inference,
)

from onnx_conformance.cases.text import with_inferred_outputs
from onnx_conformance.protos.declarations import dimensions, listed_initializers
from onnx_conformance.protos.index import GraphIndex
from onnx_conformance.protos.schemas import FIRST_IR_WITH_UNLISTED_INITIALIZERS
from onnx_conformance.protos.walk import subgraphs

_LARGEST_COMPUTED_CONSTANT = 100_000


def with_graph(model: ModelProto, graph: GraphProto) -> ModelProto:
    return ModelProto(
        ir_version=model.ir_version,
        opset_import=model.opset_import,
        functions=model.functions,
        graph=graph,
    )


def inferred(model: ModelProto) -> ModelProto:
    """The model itself where its declarations contradict what onnx infers."""
    try:
        return with_inferred_outputs(model)
    except (shape_inference.InferenceError, ValueError):
        return model


def lists_its_weights(model: ModelProto) -> bool:
    """Then a new initializer must be an input too, or the others would turn into defaults."""
    is_old = model.ir_version < FIRST_IR_WITH_UNLISTED_INITIALIZERS
    return is_old or 0 < len(listed_initializers(model.graph)) == len(model.graph.initializer)


class Cutter:
    def __init__(self, model: ModelProto) -> None:
        self.model = model
        self.index = index = GraphIndex(model.graph)
        self._outputs = {value.name for value in model.graph.output}
        self._computed: dict[str, TensorProto | None] = {}
        self.operators = [at for at, node in enumerate(index.nodes) if node.op_type != "Constant"]
        """The nodes that can be cut. A Constant goes with its readers."""

    def with_producers(self, nodes: Collection[int]) -> set[int]:
        producers = (self.index.producers.get(name) for name in self._read_by(nodes))
        return set(self.operators).intersection(producers).union(nodes)

    def with_neighbours(self, nodes: Collection[int]) -> set[int]:
        readers = (at for name in self.written_by(nodes) for at in self.index.readers[name])
        return self.with_producers(nodes).union(readers)

    def written_by(self, nodes: Iterable[int]) -> list[str]:
        return [name for at in sorted(nodes) for name in self.index.nodes[at].output if name]

    def _read_by(self, nodes: Iterable[int]) -> set[str]:
        return {name for at in nodes for name in self.index.reads[at]}

    def part(self, nodes: Iterable[int], exposing: bool = False) -> ModelProto:
        """What the other nodes computed for these is fed, or stored where it was a constant.

        A result that only the others read becomes an output; with `exposing`, any that they read.
        What the model never used stays, since a fault may lie there.
        """
        graph = self.model.graph
        kept, fed, stored = self._closed(set(nodes))
        read, made = self._read_by(kept), self.written_by(kept)
        read_by_others = self._read_by(set(self.operators) - kept)
        wanted = read_by_others if exposing else read_by_others - read
        outputs = [
            it for it in graph.output if it.name in made or it.name not in self.index.producers
        ]
        exposed = [name for name in made if name in wanted and name not in self._outputs]
        outputs += [self._types[name] for name in exposed if name in self._types]
        # Dead nodes alone make no model.
        outputs = outputs or [self._types[name] for name in made if name in self._types][:1]
        unneeded = (self._outputs | read_by_others) - read - {value.name for value in outputs}
        inner = set(made) - {value.name for value in outputs}
        if lists_its_weights(self.model):
            fed += [helper.make_tensor_value_info(it.name, it.data_type, it.dims) for it in stored]
        cut = GraphProto(
            name=graph.name,
            node=[self.index.nodes[index] for index in sorted(kept)],
            input=[*(it for it in graph.input if it.name not in unneeded), *fed],
            output=outputs,
            initializer=[*(it for it in graph.initializer if it.name not in unneeded), *stored],
            sparse_initializer=[
                it for it in graph.sparse_initializer if it.values.name not in unneeded
            ],
            value_info=[it for it in graph.value_info if it.name in inner],
        )
        return with_graph(self.model, cut)

    def _closed(self, kept: set[int]) -> tuple[set[int], list[ValueInfoProto], list[TensorProto]]:
        """The nodes with each producer that nothing can stand in for, and the stand-ins."""
        fed, stored = {}, {}
        waiting = sorted(self._read_by(kept))
        while waiting:
            name = waiting.pop()
            index = self.index.producers.get(name)
            if index is None or index in kept:
                continue
            if name not in self._constants and name in self._types:
                fed[name] = self._types[name]
            elif name in self._constants and (tensor := self._value_of(name)) is not None:
                stored[name] = tensor
            else:
                kept.add(index)
                waiting += sorted(self.index.reads[index])
        return (
            kept,
            [it for name, it in fed.items() if self.index.producers[name] not in kept],
            [it for name, it in stored.items() if self.index.producers[name] not in kept],
        )

    @cached_property
    def _types(self) -> dict[str, ValueInfoProto]:
        """The tensors of which enough is known for an input or an output."""
        graph = inferred(self.model).graph
        values = (*graph.value_info, *graph.output)
        return {it.name: it for it in values if dimensions(it.type) is not None}

    @cached_property
    def _constants(self) -> set[str]:
        names = {"", *(tensor.name for tensor in self.model.graph.initializer)}
        for node in self.index.nodes:
            if names.issuperset(node.input) and not any(subgraphs(node)):
                names.update(node.output)
        return names

    def _value_of(self, name: str) -> TensorProto | None:
        """None for a Constant node, which stays as it is spelled."""
        if name not in self._computed:
            is_literal = self.index.nodes[self.index.producers[name]].op_type == "Constant"
            self._computed[name] = None if is_literal else self._evaluate(name)
        return self._computed[name]

    def _evaluate(self, name: str) -> TensorProto | None:
        dims = dimensions(self._types[name].type) if name in self._types else None
        sizes = [size for size in dims or () if isinstance(size, int)]
        if sizes != dims or prod(sizes) > _LARGEST_COMPUTED_CONSTANT:
            return None
        from onnx.reference import ReferenceEvaluator  # Slow to import, and seldom needed.

        nodes = sorted(self.index.ancestors([name]))
        read = self._read_by(nodes)
        graph = GraphProto(
            node=[self.index.nodes[index] for index in nodes],
            output=[self._types[name]],
            initializer=[it for it in self.model.graph.initializer if it.name in read],
        )
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                (value,) = ReferenceEvaluator(with_graph(self.model, graph)).run(None, {})
            return numpy_helper.from_array(np.asarray(value), name)
        except Exception:  # Its operators raise anything.
            return None
