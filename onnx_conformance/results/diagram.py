"""A graph as a little JSON: enough to draw it where the model itself is not at hand."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple, NotRequired, TypedDict

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, ValueInfoProto

from onnx_conformance.protos.walk import all_graphs, opset_of, subgraphs
from onnx_conformance.results.labels import attribute_label, clipped, tensor_label, type_label

MOST_NODES = 40
MOST_ITEMS = 12
"""Of a graph's inputs or outputs, and of a node's inputs, outputs or attributes."""


class DiagramNode(TypedDict):
    op: str
    inputs: list[str]
    outputs: list[str]
    attributes: list[str]
    scope: str
    """The subgraph or function that holds the node; empty in the main graph."""


class Diagram(TypedDict):
    inputs: dict[str, str]
    outputs: dict[str, str]
    constants: dict[str, str]
    nodes: list[DiagramNode]
    omitted: int
    """How many nodes did not fit."""
    opset: NotRequired[int]


class _Placed(NamedTuple):
    node: NodeProto
    scope: str


def diagram_of(model: ModelProto, around: str | None = None) -> Diagram:
    """Of a large graph, keeps the nodes near the tensor `around`. The model may be invalid."""
    placed = list(_flattened(model.graph, ""))
    for function in model.functions:
        placed += _flattened(function, clipped(function.name))
    operators = [entry for entry in placed if not _is_constant(entry.node)]
    nodes = [_diagram_node(*entry) for entry in _window(operators, around)]
    outputs = _types(model.graph.output)
    read = {name for node in nodes for name in node["inputs"]} | set(outputs)
    stored = {tensor.name for tensor in model.graph.initializer}
    return Diagram(
        inputs=_types(value for value in model.graph.input if value.name not in stored),
        outputs=outputs,
        constants=dict(_constants(model.graph, placed, read)),
        nodes=nodes,
        omitted=len(operators) - len(nodes),
        opset=opset_of(model),
    )


def _flattened(body: GraphProto | FunctionProto, scope: str) -> Iterator[_Placed]:
    """A subgraph's nodes come before their owner, which reads their results."""
    for node in body.node:
        for attribute in node.attribute:
            for graph in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                yield from _flattened(graph, f"{clipped(node.op_type)}.{clipped(attribute.name)}")
        yield _Placed(node, scope)


def _is_constant(node: NodeProto) -> bool:
    return node.op_type == "Constant" and len(node.output) == len(node.attribute) == 1


def _window(placed: list[_Placed], around: str | None) -> list[_Placed]:
    centre = next((at for at, entry in enumerate(placed) if around in entry.node.output), 0)
    start = max(0, min(centre - MOST_NODES // 2, len(placed) - MOST_NODES))
    return placed[start : start + MOST_NODES]


def _diagram_node(node: NodeProto, scope: str) -> DiagramNode:
    returned = [value.name for graph in subgraphs(node) for value in graph.output]
    labels = filter(None, map(attribute_label, node.attribute))
    return DiagramNode(
        op=clipped(node.op_type),
        inputs=[clipped(name) for name in [*node.input, *returned][:MOST_ITEMS]],
        outputs=[clipped(name) for name in node.output[:MOST_ITEMS]],
        attributes=sorted(labels)[:MOST_ITEMS],
        scope=scope,
    )


def _types(values: Iterable[ValueInfoProto]) -> dict[str, str]:
    return {clipped(value.name): type_label(value.type) for value in islice(values, MOST_ITEMS)}


def _constants(
    main: GraphProto, placed: list[_Placed], read: set[str]
) -> Iterator[tuple[str, str]]:
    for graph in all_graphs(main):
        for tensor in graph.initializer:
            if (name := clipped(tensor.name)) in read:
                yield name, tensor_label(tensor)
    for node, _ in placed:
        if _is_constant(node) and (name := clipped(node.output[0])) in read:
            value = node.attribute[0]
            yield name, tensor_label(value.t) if value.HasField("t") else attribute_label(value)
