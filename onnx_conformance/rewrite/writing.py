"""Protos out. Every field that no transform changed is copied from the proto that was read."""

from collections.abc import Collection
from typing import Any

from onnx import (
    GraphProto,
    ModelProto,
    NodeProto,
    TensorShapeProto,
    ValueInfoProto,
    helper,
    numpy_helper,
)

from onnx_conformance.protos.names import Names
from onnx_conformance.protos.schemas import (
    FIRST_IR_WITH_FUNCTIONS,
    FIRST_IR_WITH_UNLISTED_INITIALIZERS,
)
from onnx_conformance.protos.walk import subgraphs
from onnx_conformance.rewrite.graph import Graph
from onnx_conformance.rewrite.ir import Node, Scope, Tensor

_REBUILT = ("node", "initializer", "input", "output", "value_info", "quantization_annotation")


def write_model(graph: Graph) -> ModelProto:
    model = ModelProto()
    _copy_fields(graph.model, model, but=("graph", "functions", "opset_import"))
    model.functions.extend(graph.functions)
    model.opset_import.extend(graph.model.opset_import)
    imported = {entry.domain for entry in model.opset_import}
    for domain, version in graph.added_opsets.items():
        if domain not in imported:
            model.opset_import.append(helper.make_opsetid(domain, version))
    _write_scope(graph.main, model.graph, graph.names, frozenset())

    if any(not it.is_input for scope in graph.main.with_nested() for it in scope.initializers):
        model.ir_version = max(model.ir_version, FIRST_IR_WITH_UNLISTED_INITIALIZERS)
    if model.functions:
        model.ir_version = max(model.ir_version, FIRST_IR_WITH_FUNCTIONS)
    return model


def _write_scope(scope: Scope, proto: GraphProto, names: Names, outer: frozenset[str]) -> None:
    nodes = scope.ordered()
    inputs = [tensor for tensor in scope.inputs if tensor.is_input]
    produced = [tensor for node in nodes for tensor in node.outputs if tensor.name]
    local = _with_unique_names([*inputs, *scope.initializers, *produced], names, outer)

    _copy_fields(scope.proto, proto, but=_REBUILT)
    for tensor in scope.initializers:
        stored = proto.initializer.add()
        stored.CopyFrom(tensor.stored or numpy_helper.from_array(tensor.values))
        stored.name = tensor.name
    visible = outer.union(local) if any(node.bodies for node in nodes) else outer
    node_names: set[str] = set()
    for node in nodes:
        _write_node(node, proto.node.add(), names, visible)
        if node.name in node_names:
            proto.node[-1].name = names.fresh(node.name)
        if node.name:
            node_names.add(node.name)

    for tensor in inputs:
        _declare(tensor, proto.input)
    for tensor, declared in zip(scope.outputs, scope.proto.output, strict=True):
        is_own = tensor.scope is scope and not tensor.is_input and tensor.declared is not None
        proto.output.append(tensor.declared if is_own and tensor.declared else declared)
        proto.output[-1].name = tensor.name
        _correct_stale_sizes(proto.output[-1], tensor)
    described = {declared.name for declared in scope.proto.value_info}
    for tensor in local.values():
        if tensor.declared is not None and tensor.declared.name in described:
            _declare(tensor, proto.value_info)
            _correct_stale_sizes(proto.value_info[-1], tensor)
    annotations = scope.proto.quantization_annotation
    proto.quantization_annotation.extend(it for it in annotations if it.tensor_name in local)


def _with_unique_names(
    tensors: list[Tensor], names: Names, outer: frozenset[str]
) -> dict[str, Tensor]:
    """Rename what a move between scopes, or a new order, has made ambiguous."""
    local: dict[str, Tensor] = {}
    for tensor in tensors:
        if tensor.name in outer or local.get(tensor.name, tensor) is not tensor:
            tensor.name = names.fresh(tensor.name)
        local[tensor.name] = tensor
    return local


def _write_node(node: Node, proto: NodeProto, names: Names, visible: frozenset[str]) -> None:
    proto.CopyFrom(node.proto)
    proto.input[:] = [tensor.name for tensor in node.inputs]
    proto.output[:] = [tensor.name for tensor in node.outputs]
    if node.bodies:
        for body, subgraph in zip(node.bodies, subgraphs(proto), strict=True):
            subgraph.Clear()
            _write_scope(body, subgraph, names, visible)


def _declare(tensor: Tensor, declarations: Any) -> None:
    declarations.append(tensor.declared)
    declarations[-1].name = tensor.name


def _correct_stale_sizes(declared: ValueInfoProto, tensor: Tensor) -> None:
    """A wrong declaration passes the checker only until a rewrite lets it see the real shape."""
    if tensor.shape is None or not declared.type.tensor_type.HasField("shape"):
        return
    dims = declared.type.tensor_type.shape.dim
    if len(dims) != len(tensor.shape):
        del dims[:]
        dims.extend(TensorShapeProto.Dimension() for _ in tensor.shape)
    for dim, size in zip(dims, tensor.shape, strict=True):
        if isinstance(size, int) and dim.HasField("dim_value") and dim.dim_value != size:
            dim.dim_value = size


def _copy_fields(source: Any, target: Any, but: Collection[str]) -> None:
    for field, value in source.ListFields():
        if field.name in but:
            continue
        if isinstance(value, int | float | str | bytes):
            setattr(target, field.name, value)
        else:
            getattr(target, field.name).MergeFrom(value)
