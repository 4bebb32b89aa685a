"""Small edits on protos, in place."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

from onnx_conformance.protos.walk import all_graphs, all_nodes

_LITERALS = {"value_int": np.int64, "value_float": np.float32}


def constant_tensor(node: NodeProto) -> TensorProto | None:
    """A Constant node's own tensor, or a new one for numbers such as `value_ints`."""
    if node.op_type != "Constant" or not node.attribute or node.attribute[0].ref_attr_name:
        return None
    attribute = node.attribute[0]
    if dtype := _LITERALS.get(attribute.name.removesuffix("s")):
        return numpy_helper.from_array(np.array(helper.get_attribute_value(attribute), dtype))
    return attribute.t if attribute.name == "value" else None


def remove_named(field: Any, names: Iterable[str]) -> None:
    """Remove items of a repeated field. References to the others stay live."""
    unwanted = set(names)
    for index in reversed(range(len(field))):
        if field[index].name in unwanted:
            del field[index]


def remove_unread(graph: GraphProto, before: GraphProto) -> None:
    """Remove the inputs and initializers that an edit has left unread. Those that were stay."""
    if unread := _unread(graph):
        unread -= _unread(before)
        for field in (graph.input, graph.initializer, graph.value_info):
            remove_named(field, unread)


def _unread(graph: GraphProto) -> set[str]:
    read = {name for node in all_nodes(graph) for name in node.input}
    read.update(it.name for inner in all_graphs(graph) for it in inner.output)
    return {it.name for it in (*graph.input, *graph.initializer)} - read
