"""Contexts in which something else needs a part of the pattern."""

import numpy as np
from onnx import ModelProto, TensorProto, ValueInfoProto, helper, numpy_helper

from onnx_conformance.protos.declarations import fed_inputs
from onnx_conformance.protos.editing import remove_named
from onnx_conformance.protos.walk import all_graphs

from ._editing import (
    FLOAT_TYPES,
    at,
    defined_names,
    free_float_constants,
    fresh,
    intermediates,
    outputs_are_computed,
    rename,
    renamed,
)

_PLAIN_TYPES = (*FLOAT_TYPES, TensorProto.INT32, TensorProto.INT64)


def expose_intermediate(model: ModelProto, place: str) -> bool:
    tensor = at(place, intermediates(model))
    if tensor is None:
        return False
    remove_named(model.graph.value_info, [tensor.name])
    model.graph.output.append(tensor)
    return True


def read_intermediate(model: ModelProto, place: str) -> bool:
    tensor = at(place, intermediates(model))
    if tensor is None:
        return False
    result = renamed(tensor, fresh(model, f"{tensor.name}_read"))
    model.graph.node.append(helper.make_node(_reader_of(tensor), [tensor.name], [result.name]))
    model.graph.output.append(result)
    return True


def capture_intermediate(model: ModelProto, place: str) -> bool:
    """Only the branches of an If read it, so no node of its own graph lists it a second time."""
    tensor = at(place, intermediates(model))
    if tensor is None:
        return False
    condition, result = fresh(model, "which"), fresh(model, f"{tensor.name}_captured")
    branches = {}
    for branch, op in (("then_branch", _reader_of(tensor)), ("else_branch", "Identity")):
        inner = renamed(tensor, fresh(model, f"{result}_{branch}"))
        node = helper.make_node(op, [tensor.name], [inner.name])
        branches[branch] = helper.make_graph([node], branch, [], [inner])
    model.graph.input.append(helper.make_tensor_value_info(condition, TensorProto.BOOL, []))
    model.graph.node.append(helper.make_node("If", [condition], [result], None, **branches))
    model.graph.output.append(renamed(tensor, result))
    return True


def share_constants(model: ModelProto) -> bool:
    """Each constant is also joined to a run-time input, which no optimizer can fold away."""
    read = {name for node in model.graph.node for name in node.input}
    shared = [
        it for it in model.graph.initializer if it.name in read and it.data_type in _PLAIN_TYPES
    ]
    for constant in shared:
        other, result = fresh(model, f"{constant.name}_other"), fresh(model, f"{constant.name}_too")
        dims = list(constant.dims)
        model.graph.input.append(helper.make_tensor_value_info(other, constant.data_type, dims))
        if dims:
            node = helper.make_node("Concat", [constant.name, other], [result], axis=0)
            dims[0] *= 2
        else:
            node = helper.make_node("Sub", [constant.name, other], [result])
        model.graph.node.append(node)
        model.graph.output.append(helper.make_tensor_value_info(result, constant.data_type, dims))
    return bool(shared)


def repeat_with_other_constants(model: ModelProto) -> bool:
    """A twin on the same inputs, so that names built from them collide.

    Its first float constant differs, and it shares the others.
    """
    graph = model.graph
    floats = free_float_constants(model)
    if not outputs_are_computed(graph) or not fed_inputs(graph):
        return False
    common = {it.name for it in (*graph.input, *graph.initializer)} - {it.name for it in floats[:1]}
    own = [name for it in all_graphs(graph) for name in defined_names(it) if name not in common]
    names = {name: fresh(model, f"{name}_twin") for name in own}
    for constant in floats[:1]:
        values = numpy_helper.to_array(constant)
        other = np.asarray(values * values.dtype.type(1.5))
        graph.initializer.append(numpy_helper.from_array(other, names[constant.name]))
    count = len(graph.node)
    graph.node.extend(list(graph.node))
    rename(graph.node[count:], names)
    for node in graph.node[count:]:
        node.ClearField("name")
    for field in (graph.output, graph.value_info):
        field.extend([renamed(it, names[it.name]) for it in field if it.name in names])
    return True


def _reader_of(tensor: ValueInfoProto) -> str:
    element = tensor.type.tensor_type.elem_type
    return (
        "Neg" if element in _PLAIN_TYPES else "Not" if element == TensorProto.BOOL else "Identity"
    )
