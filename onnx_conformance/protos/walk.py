"""Read-only walks over ONNX protos, subgraphs included."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, helper

STANDARD_DOMAINS = ("", "ai.onnx")


def subgraphs(node: NodeProto) -> Iterator[GraphProto]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


def all_graphs(graph: GraphProto) -> Iterator[GraphProto]:
    """The graph, then every graph nested in it."""
    yield graph
    for node in graph.node:
        for subgraph in subgraphs(node):
            yield from all_graphs(subgraph)


def all_nodes(body: GraphProto | FunctionProto) -> Iterator[NodeProto]:
    for node in body.node:
        yield node
        for subgraph in subgraphs(node):
            yield from all_nodes(subgraph)


def result_of(node: NodeProto) -> str:
    """The name of its first output that is present."""
    return next(filter(None, node.output), "")


def captured_names(node: NodeProto) -> list[str]:
    """The names that its subgraphs read or return, and that they do not define themselves."""
    names: list[str] = []
    for graph in subgraphs(node):
        own = {"", *(value.name for value in (*graph.input, *graph.initializer))}
        own.update(sparse.values.name for sparse in graph.sparse_initializer)
        own.update(name for inner in graph.node for name in inner.output)
        read = [name for inner in graph.node for name in (*inner.input, *captured_names(inner))]
        names += [name for name in (*read, *(it.name for it in graph.output)) if name not in own]
    return list(dict.fromkeys(names))


def operators(model: ModelProto) -> list[str]:
    """The operators of the graph and its subgraphs, in order, without Constant nodes."""
    return [node.op_type for node in all_nodes(model.graph) if node.op_type != "Constant"]


def operator_counts(model: ModelProto) -> Counter[str]:
    return Counter(operators(model))


def opset_of(model: ModelProto | FunctionProto) -> int:
    """The version of the standard domain, or 0 where it is not imported."""
    versions = (entry.version for entry in model.opset_import if entry.domain in STANDARD_DOMAINS)
    return max(versions, default=0)


def without_last_absent(names: Iterable[str]) -> list[str]:
    """Absent inputs at the end may be left out, and some kernels crash on one that is not."""
    names = list(names)
    while names and not names[-1]:
        names.pop()
    return names


def attributes_of(node: NodeProto) -> dict[str, Any]:
    """Those that are given, with text as bytes."""
    return {it.name: helper.get_attribute_value(it) for it in node.attribute}
