"""Contexts that move the whole pattern into a subgraph or a function."""

import numpy as np
from onnx import GraphProto, ModelProto, TensorProto, TensorShapeProto, helper, numpy_helper

from onnx_conformance.protos.editing import remove_named
from onnx_conformance.protos.schemas import FIRST_IR_WITH_FUNCTIONS
from onnx_conformance.protos.walk import all_nodes, opset_of

from ._editing import fresh, outputs_are_computed, rename, renamed, set_items

_FIRST_OPSET_WITHOUT_CARRIED_VALUE = 11
_DOMAIN = "context"
_TRIPS = 2


def in_if_body(model: ModelProto) -> bool:
    """The then-branch holds the pattern, and captures its inputs and its constants."""
    graph = model.graph
    if not outputs_are_computed(graph):
        return False
    condition = fresh(model, "go")
    otherwise = GraphProto(name="otherwise")
    for output in graph.output:
        spare, inner = fresh(model, f"{output.name}_spare"), fresh(model, f"{output.name}_else")
        graph.input.append(renamed(output, spare))
        otherwise.node.append(helper.make_node("Identity", [spare], [inner]))
        otherwise.output.append(renamed(output, inner))
    graph.input.append(helper.make_tensor_value_info(condition, TensorProto.BOOL, []))
    body = _take_body(model)
    results = [output.name for output in graph.output]
    node = helper.make_node("If", [condition], results, then_branch=body, else_branch=otherwise)
    graph.node.append(node)
    return True


def in_loop_body(model: ModelProto) -> bool:
    """The body holds the pattern and its constants, and the Loop stacks its results."""
    graph = model.graph
    if not outputs_are_computed(graph):
        return False
    trips, go_on, step, going, still_going = (
        fresh(model, stem) for stem in ("trips", "go_on", "step", "going", "still_going")
    )
    body = _take_body(model)
    body.initializer.extend(graph.initializer)
    remove_named(graph.input, [it.name for it in graph.initializer])
    set_items(
        graph.initializer,
        [
            numpy_helper.from_array(np.array(_TRIPS, np.int64), trips),
            numpy_helper.from_array(np.array(True), go_on),
        ],
    )
    body.input.append(helper.make_tensor_value_info(step, TensorProto.INT64, []))
    body.input.append(helper.make_tensor_value_info(going, TensorProto.BOOL, []))
    body.node.append(helper.make_node("Identity", [going], [still_going]))
    body.output.insert(0, helper.make_tensor_value_info(still_going, TensorProto.BOOL, []))
    for output in graph.output:
        output.type.tensor_type.shape.dim.insert(0, TensorShapeProto.Dimension(dim_value=_TRIPS))
    results = [output.name for output in graph.output]
    inputs = [trips, go_on]
    if opset_of(model) < _FIRST_OPSET_WITHOUT_CARRIED_VALUE:
        carried, kept, last = (fresh(model, stem) for stem in ("carried", "kept", "last"))
        body.input.append(helper.make_tensor_value_info(carried, TensorProto.INT64, []))
        body.node.append(helper.make_node("Identity", [carried], [kept]))
        body.output.insert(1, helper.make_tensor_value_info(kept, TensorProto.INT64, []))
        inputs, results = [*inputs, trips], [last, *results]
    graph.node.append(helper.make_node("Loop", inputs, results, body=body))
    return True


def in_function(model: ModelProto) -> bool:
    graph = model.graph
    if not outputs_are_computed(graph) or model.functions:
        return False
    read = {name for node in all_nodes(graph) for name in node.input}
    outer = dict.fromkeys(it.name for it in (*graph.input, *graph.initializer))
    inputs, results = [name for name in outer if name in read], [it.name for it in graph.output]
    model.functions.append(
        helper.make_function(_DOMAIN, "Pattern", inputs, results, graph.node, model.opset_import)
    )
    set_items(graph.node, [helper.make_node("Pattern", inputs, results, domain=_DOMAIN)])
    del graph.value_info[:]
    model.opset_import.append(helper.make_opsetid(_DOMAIN, 1))
    model.ir_version = max(model.ir_version, FIRST_IR_WITH_FUNCTIONS)
    return True


def _take_body(model: ModelProto) -> GraphProto:
    """Move all nodes into a new graph, whose outputs stand for the model's."""
    graph = model.graph
    names = {it.name: fresh(model, f"{it.name}_inner") for it in graph.output}
    outputs = [renamed(it, names[it.name]) for it in graph.output]
    made = {name for node in graph.node for name in node.output} - set(names)
    described = [it for it in graph.value_info if it.name in made]
    body = helper.make_graph(graph.node, "pattern", [], outputs, value_info=described)
    rename(body.node, names)
    del graph.node[:]
    del graph.value_info[:]
    return body
