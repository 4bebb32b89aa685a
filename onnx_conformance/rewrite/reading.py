"""Protos in. graphsurgeon's own importer drops or rejects too much of a valid model."""

from collections import ChainMap
from collections.abc import Iterable, MutableMapping

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto

from onnx_conformance.protos.schemas import Array
from onnx_conformance.protos.walk import subgraphs
from onnx_conformance.rewrite.ir import Node, Scope, Tensor

Visible = MutableMapping[str, Tensor]
_LITERAL_DTYPES = {
    "value_float": np.float32,
    "value_floats": np.float32,
    "value_int": np.int64,
    "value_ints": np.int64,
}


def read_scope(proto: GraphProto, owner: Node | None = None, outer: Visible | None = None) -> Scope:
    scope = Scope(proto, owner)
    local: dict[str, Tensor] = {}
    visible: Visible = local if outer is None else ChainMap(local, outer)

    def define(name: str) -> Tensor:
        if name not in local:
            local[name] = Tensor(name, scope)
        return local[name]

    for declared in proto.input:
        scope.inputs.append(define(declared.name))
        scope.inputs[-1].is_input = True
    for stored in proto.initializer:
        tensor = define(stored.name)
        tensor.hold(stored)
        tensor.is_initializer = True
        scope.initializers[tensor] = None
    for name in _names_to_keep(proto):
        define(name).output_count += 1

    read_nodes(proto.node, scope, visible)
    for declared in proto.output:
        scope.outputs.append(visible.get(declared.name) or define(declared.name))
        scope.outputs[-1].output_count += 1
    _declare([*proto.value_info, *proto.output, *proto.input], local)
    return scope


def read_nodes(protos: Iterable[NodeProto], scope: Scope, visible: Visible) -> list[Node]:
    """Add the nodes to the scope, and their outputs to `visible`."""
    nodes = [Node(proto, scope, position) for position, proto in enumerate(protos)]
    # Outputs first: onnxruntime also runs graphs whose nodes are out of order.
    for node in nodes:
        scope.add(node)
        for name in node.proto.output:
            node.outputs.append(Tensor(name, scope))
            if name:
                visible[name] = node.outputs[-1]
    for node in nodes:
        node.inputs.extend([visible.get(name) or Tensor(name, scope) for name in node.proto.input])
        if node.op == "Constant" and (constant := _constant_of(node)) is not None:
            node.outputs[0].hold(constant)
        elif node.attrs:
            node.bodies = tuple(read_scope(it, node, visible) for it in subgraphs(node.proto))
    return nodes


def _names_to_keep(proto: GraphProto) -> list[str]:
    """Sparse initializers pass through unread; annotations name initializers that no node reads."""
    initializers = {it.name for it in proto.initializer} if proto.quantization_annotation else ()
    annotated = [
        entry.value
        for annotation in proto.quantization_annotation
        for entry in annotation.quant_parameter_tensor_names
        if entry.value in initializers
    ]
    return [sparse.values.name for sparse in proto.sparse_initializer] + annotated


def _declare(declarations: Iterable[ValueInfoProto], local: dict[str, Tensor]) -> None:
    for declared in declarations:
        if declared.name in local:
            local[declared.name].declared = declared


def _constant_of(node: Node) -> TensorProto | Array | None:
    for name, value in node.attrs.items():
        if name == "value" and isinstance(value, TensorProto):
            return value
        if name in _LITERAL_DTYPES:
            return np.array(value, _LITERAL_DTYPES[name])
    return None
