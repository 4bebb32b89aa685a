"""Finds the node at which a runtime first goes wrong, and whether it does so alone."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TypeProto, ValueInfoProto, helper, numpy_helper
from onnx.shape_inference import InferenceError, infer_shapes

from onnx_conformance.protos.declarations import dimensions, type_name
from onnx_conformance.protos.index import GraphIndex
from onnx_conformance.protos.schemas import FIRST_IR_WITH_UNLISTED_INITIALIZERS
from onnx_conformance.protos.walk import all_graphs, subgraphs

KERNEL, TRANSFORMATION = "kernel", "transformation"


class Place(NamedTuple):
    node: NodeProto
    origin: str
    types: list[str]
    """Of its first operand and its results."""


@dataclass
class Locator:
    """For a model without functions, in which no name repeats."""

    model: ModelProto
    values: Mapping[str, Any]
    """The first that each tensor takes in onnxruntime, on the input that shows the fault."""
    steady: Container[str]
    """The tensors that follow from constants and shapes."""
    shows: Callable[[ModelProto, dict[str, Any]], bool]
    """Whether a part of the model, on these inputs, has the fault."""

    def __post_init__(self) -> None:
        self._whole = GraphIndex(self.model.graph, nested=True)
        typed = self.model
        with suppress(InferenceError, ValueError):
            typed = infer_shapes(self.model)
        graphs = all_graphs(typed.graph)
        self._types = {
            it.name: it.type for g in graphs for it in (*g.value_info, *g.output, *g.input)
        }

    def place(self, graph: GraphProto, outputs: Collection[str]) -> Place | None:
        """By bisection over ever longer beginnings of the graph. None where none has the fault."""
        index = GraphIndex(graph)
        needed = index.ancestors(outputs)
        order = [it for it in index.order if it in needed and index.nodes[it].op_type != "Constant"]

        def shows(part: Sequence[int]) -> bool:
            later = {name for at in needed.difference(part) for name in index.reads[at]}
            made = [name for at in part for name in index.nodes[at].output]
            read = [name for at in part for name in index.reads[at] if name not in made]
            results = [it for it in made if it in later or it in outputs]
            return self.shows(*self._part([index.nodes[at] for at in part], read, results))

        count = bisect_left(range(len(order)), True, key=lambda last: shows(order[: last + 1]))
        if count == len(order):
            return None
        node = index.nodes[order[count]]
        for body in subgraphs(node):
            results = [it.name for it in body.output]
            has_run = all(it in self.values or it in self._whole.constants for it in results)
            if has_run and (inner := self.place(body, results)):
                return inner
        is_alone = count == 0 or shows([order[count]])
        names = [it for it in (*node.input[:1], *node.output) if it in self.values]
        types = dict.fromkeys(type_name(self._declared(it).type) for it in names)
        return Place(node, KERNEL if is_alone else TRANSFORMATION, list(types))

    def _part(
        self, nodes: list[NodeProto], read: list[str], results: list[str]
    ) -> tuple[ModelProto, dict[str, Any]]:
        """What the nodes read from elsewhere is fed, unless the runtime could know it."""
        graph, feed = GraphProto(name="part", output=map(self._declared, results)), {}
        for name in dict.fromkeys(read):
            producer, value = self._whole.producer(name), self.values.get(name)
            if producer is not None and producer.op_type == "Constant":
                graph.node.append(producer)
            elif name in self._whole.constants and name not in self.values:
                graph.initializer.append(self._whole.constants[name])
            elif name in self.steady and isinstance(value, np.ndarray):
                graph.initializer.append(numpy_helper.from_array(value, name))
            else:
                graph.input.append(self._declared(name))
                feed[name] = value
        graph.node.extend(nodes)
        inner = {name for it in nodes for name in it.output}.difference(results)
        graph.value_info.extend(
            it for g in self._whole.graphs for it in g.value_info if it.name in inner
        )
        version = max(self.model.ir_version, FIRST_IR_WITH_UNLISTED_INITIALIZERS)
        return ModelProto(
            ir_version=version, opset_import=self.model.opset_import, graph=graph
        ), feed

    def _declared(self, name: str) -> ValueInfoProto:
        kind, value = self._types.get(name, TypeProto()), self.values.get(name)
        if dimensions(kind) is None and isinstance(value, np.ndarray):
            element = helper.np_dtype_to_tensor_dtype(value.dtype)
            kind = helper.make_tensor_type_proto(element, [None] * value.ndim)
        return helper.make_value_info(name, kind)
