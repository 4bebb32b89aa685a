"""Contexts for the ways in which a constant can reach a node."""

from typing import Any

from onnx import AttributeProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from onnx_conformance.protos.editing import remove_named
from onnx_conformance.protos.schemas import FIRST_IR_WITH_UNLISTED_INITIALIZERS
from onnx_conformance.protos.walk import opset_of

from ._editing import at, free_float_constants, fresh, set_items

_FIRST_OPSET_WITH_LITERALS = 12
_LITERALS: dict[tuple[int, int], tuple[str, Any]] = {
    (TensorProto.FLOAT, 0): ("value_float", AttributeProto.FLOAT),
    (TensorProto.FLOAT, 1): ("value_floats", AttributeProto.FLOATS),
    (TensorProto.INT64, 0): ("value_int", AttributeProto.INT),
    (TensorProto.INT64, 1): ("value_ints", AttributeProto.INTS),
}


def as_nodes(model: ModelProto) -> bool:
    return _to_nodes(model, [_tensor_node(it) for it in model.graph.initializer])


def as_literals(model: ModelProto) -> bool:
    """`value_float` and its like, which a reader has to give the right type."""
    if opset_of(model) < _FIRST_OPSET_WITH_LITERALS:
        return False
    fitting = [it for it in model.graph.initializer if (it.data_type, len(it.dims)) in _LITERALS]
    return _to_nodes(model, [_literal_node(it) for it in fitting if all(it.dims)])


def as_initializers(model: ModelProto) -> bool:
    graph = model.graph
    moved = [it for it in graph.node if it.op_type == "Constant" and it.attribute[0].HasField("t")]
    for node in moved:
        graph.initializer.append(node.attribute[0].t)
        graph.initializer[-1].name = node.output[0]
    set_items(graph.node, [node for node in graph.node if node not in moved])
    return bool(moved)


def list_as_inputs(model: ModelProto) -> bool:
    listed = {it.name for it in model.graph.input}
    unlisted = [it for it in model.graph.initializer if it.name not in listed]
    for constant in unlisted:
        _list_as_input(model, constant)
    return bool(unlisted)


def list_one_as_input(model: ModelProto) -> bool:
    """Beside one that is not listed, it is an input with a default, which must stay."""
    graph, floats = model.graph, free_float_constants(model)
    if not floats or model.ir_version < FIRST_IR_WITH_UNLISTED_INITIALIZERS:
        return False
    remove_named(graph.input, [it.name for it in graph.initializer])
    _list_as_input(model, floats[0])
    if len(graph.initializer) == 1:
        graph.initializer.append(
            helper.make_tensor(fresh(model, "unread"), TensorProto.FLOAT, [], [1])
        )
    return True


def in_typed_fields(model: ModelProto) -> bool:
    raw = [it for it in model.graph.initializer if it.raw_data]
    for constant in raw:
        values = numpy_helper.to_array(constant)
        constant.CopyFrom(
            helper.make_tensor(constant.name, constant.data_type, constant.dims, values)
        )
    return bool(raw)


def feed_at_run_time(model: ModelProto, place: str) -> bool:
    graph = model.graph
    constant = at(place, free_float_constants(model))
    if constant is None:
        return False
    remove_named(graph.input, [constant.name])
    _list_as_input(model, constant)
    remove_named(graph.initializer, [constant.name])
    return True


def _list_as_input(model: ModelProto, constant: TensorProto) -> None:
    remove_named(model.graph.value_info, [constant.name])
    declared = helper.make_tensor_value_info(constant.name, constant.data_type, constant.dims)
    model.graph.input.append(declared)


def _to_nodes(model: ModelProto, nodes: list[NodeProto]) -> bool:
    names = [node.output[0] for node in nodes]
    remove_named(model.graph.initializer, names)
    remove_named(model.graph.input, names)
    set_items(model.graph.node, [*nodes, *model.graph.node])
    return bool(nodes)


def _tensor_node(constant: TensorProto) -> NodeProto:
    return helper.make_node("Constant", [], [constant.name], value=constant)


def _literal_node(constant: TensorProto) -> NodeProto:
    name, kind = _LITERALS[constant.data_type, len(constant.dims)]
    value = helper.make_attribute(name, numpy_helper.to_array(constant).tolist(), attr_type=kind)
    return NodeProto(op_type="Constant", output=[constant.name], attribute=[value])
