"""Puts back what describes a model, where another optimizer dropped it."""

from collections.abc import Iterable
from typing import Any

from onnx import GraphProto, ModelProto, NodeProto, TypeProto, ValueInfoProto

from onnx_conformance.protos.walk import all_nodes


def restore_metadata(result: ModelProto, source: ModelProto) -> None:
    """Fill in what is missing; nothing that the optimizer wrote is replaced."""
    _restore(result, source, "domain", "model_version")
    if not result.producer_name:
        _restore(result, source, "producer_name", "producer_version")
    _restore_graph(result.graph, source.graph)
    functions = {(f.domain, f.name, f.overload): f for f in source.functions}
    for function in result.functions:
        if old := functions.get((function.domain, function.name, function.overload)):
            _restore(function, old)


def _restore_graph(graph: GraphProto, source: GraphProto) -> None:
    _restore(graph, source)
    for field in ("input", "output", "value_info", "initializer"):
        _restore_by_name(getattr(graph, field), getattr(source, field))

    nodes = {_identity(node): node for node in all_nodes(source)}
    for node in all_nodes(graph):
        if old := nodes.get(_identity(node)):
            _restore(node, old)

    alive = {value.name for value in (*graph.input, *graph.initializer)}
    alive.update(name for node in graph.node for name in node.output)
    annotated = {entry.tensor_name for entry in graph.quantization_annotation}
    for entry in source.quantization_annotation:
        needed = {entry.tensor_name, *(pair.value for pair in entry.quant_parameter_tensor_names)}
        if entry.tensor_name not in annotated and needed <= alive:
            graph.quantization_annotation.append(entry)


def _identity(node: NodeProto) -> tuple[str, ...]:
    return (node.op_type, *node.output)


def _restore_by_name(values: Iterable[Any], sources: Iterable[Any]) -> None:
    by_name = {source.name: source for source in sources}
    for value in values:
        if old := by_name.get(value.name):
            _restore(value, old)
            if isinstance(value, ValueInfoProto):
                _restore_denotations(value.type, old.type)


def _restore_denotations(kind: TypeProto, source: TypeProto) -> None:
    dims, old_dims = kind.tensor_type.shape.dim, source.tensor_type.shape.dim
    axes = zip(dims, old_dims, strict=True) if len(dims) == len(old_dims) else ()
    for part, old in [(kind, source), *axes]:
        if old.denotation and not part.denotation:
            part.denotation = old.denotation


def _restore(proto: Any, source: Any, *other_fields: str) -> None:
    for field in ("doc_string", *other_fields):
        if not getattr(proto, field) and (value := getattr(source, field)):
            setattr(proto, field, value)
    present = {entry.key for entry in proto.metadata_props}
    for entry in source.metadata_props:
        if entry.key not in present:
            proto.metadata_props.append(entry)
