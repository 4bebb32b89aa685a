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
Run = Callable[[ModelProto, dict[str, Any]], list[Any]]
"""Gives no outputs where the model does not run."""
_SAME = 1e-5  # A hundred roundings, and far less than any fault that is reported in float32.


class Place(NamedTuple):
    node: NodeProto
    origin: str
    types: list[str]
    """Of its first operand and its results."""
    amplifier: NodeProto | None = None
    """The later node that makes a fault of an error that would pass alone."""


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
    on_runtime: Run
    on_onnxruntime: Run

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
        if count == 0 or shows([order[count]]):
            return Place(node, KERNEL, self._types_of(node))
        source = node
        while earlier := self._inexact_source(index, source):
            source = earlier
        if source is node or self._is_exact_alone(index, source):
            return Place(source, TRANSFORMATION, self._types_of(source))
        return Place(source, KERNEL, self._types_of(source), node)

    def _inexact_source(self, index: GraphIndex, node: NodeProto) -> NodeProto | None:
        """The node whose small error explains a result that is right for its operands."""
        results = [it for it in node.output if it]
        operands = self._run(self.on_runtime, index, self._computed_operands(index, node), {})
        inexact = [name for name, it in operands.items() if not _is_same(it, self.values[name], 0)]
        if not inexact or not (got := self._run(self.on_runtime, index, results, {})):
            return None
        right = self._run(self.on_onnxruntime, index, results, operands)
        is_right = all(_is_same(it, right.get(name), _SAME) for name, it in got.items())
        return index.producer(inexact[0]) if is_right else None

    def _is_exact_alone(self, index: GraphIndex, node: NodeProto) -> bool:
        operands = {it: self.values[it] for it in self._computed_operands(index, node)}
        got = self._run(self.on_runtime, index, [it for it in node.output if it], operands)
        return bool(got) and all(_is_same(it, self.values[name], 0) for name, it in got.items())

    def _computed_operands(self, index: GraphIndex, node: NodeProto) -> list[str]:
        names = dict.fromkeys(node.input)
        return [it for it in names if it in index.producers and it not in self.steady]

    def _run(
        self, on: Run, index: GraphIndex, names: list[str], given: dict[str, Any]
    ) -> dict[str, Any]:
        """These tensors, computed from the `given` ones and from the graph's inputs."""
        if not (part := index.ancestors(names, stop=given)):
            return {}
        nodes = [index.nodes[at] for at in index.order if at in part]
        made = {name for it in nodes for name in it.output}
        read = [name for at in sorted(part) for name in index.reads[at] if name not in made]
        model, feed = self._part(nodes, read, names)
        feed = {name: given.get(name, it) for name, it in feed.items()}
        return dict(zip(names, on(model, feed), strict=False))

    def _types_of(self, node: NodeProto) -> list[str]:
        names = [it for it in (*node.input[:1], *node.output) if it in self.values]
        return list(dict.fromkeys(type_name(self._declared(it).type) for it in names))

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


def _is_same(one: Any, other: Any, share: float) -> bool:
    if not all(isinstance(it, np.ndarray) and it.dtype.kind in "biuf" for it in (one, other)):
        return False
    return one.shape == other.shape and np.allclose(one, other, share, 0, equal_nan=True)
