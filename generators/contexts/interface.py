"""Contexts for what a model declares, and for what lies at its edges."""

from onnx import ModelProto, TensorProto, helper

from onnx_conformance.cases.text import with_inferred_outputs
from onnx_conformance.protos.declarations import fed_inputs
from onnx_conformance.protos.walk import all_graphs, all_nodes

from ._editing import FLOAT_TYPES, fresh, outputs_are_computed, rename, renamed, set_items
from ._sizes import forget_sizes, free_dimensions


def name_dimensions(model: ModelProto) -> bool:
    """Each dimension that the model would accept at another size becomes a symbol."""
    return _free(model, named=True)


def blank_dimensions(model: ModelProto) -> bool:
    """The same dimensions have no name, so nothing says which of them are equal."""
    return _free(model, named=False)


def drop_value_info(model: ModelProto) -> bool:
    described = [graph for graph in all_graphs(model.graph) if graph.value_info]
    for graph in described:
        del graph.value_info[:]
    return bool(described)


def name_nodes(model: ModelProto) -> bool:
    """The names say nothing of the operators, for a pass that would match by name."""
    nodes = list(all_nodes(model.graph))
    if any(node.name for node in nodes):
        return False
    for index, node in enumerate(nodes):
        node.name = f"/layer.{index}/node"
    return True


def blank_node_names(model: ModelProto) -> bool:
    named = [node for node in all_nodes(model.graph) if node.name]
    for node in named:
        node.ClearField("name")
    return bool(named)


def add_unused_input(model: ModelProto) -> bool:
    unused = helper.make_tensor_value_info(fresh(model, "unused"), TensorProto.FLOAT, [2])
    model.graph.input.insert(0, unused)
    return True


def pass_through_identity(model: ModelProto) -> bool:
    if not outputs_are_computed(model.graph):
        return False
    for output in model.graph.output:
        _append(model, output.name, "Identity")
    return True


def surround(model: ModelProto) -> bool:
    """Optimizers treat a graph's inputs and outputs with more care than the tensors within it."""
    graph = model.graph
    if not outputs_are_computed(graph):
        return False
    size = len(graph.node)
    for source in fed_inputs(graph):
        is_read = any(source.name in node.input for node in all_nodes(graph))
        if is_read and source.type.tensor_type.elem_type in FLOAT_TYPES:
            inner = renamed(source, fresh(model, f"{source.name}_negated"))
            rename(graph.node, {source.name: inner.name})
            set_items(
                graph.node, [helper.make_node("Neg", [source.name], [inner.name]), *graph.node]
            )
            graph.value_info.append(inner)
    for output in graph.output:
        if output.type.tensor_type.elem_type in (
            *FLOAT_TYPES,
            TensorProto.INT32,
            TensorProto.INT64,
        ):
            _append(model, output.name, "Neg")
    return len(graph.node) > size


def _append(model: ModelProto, output: str, op: str) -> None:
    inner = fresh(model, f"{output}_inner")
    rename(model.graph.node, {output: inner})
    model.graph.node.append(helper.make_node(op, [inner], [output]))
    model.graph.value_info.extend(
        renamed(it, inner) for it in model.graph.output if it.name == output
    )


def _free(model: ModelProto, named: bool) -> bool:
    groups = free_dimensions(model)
    if not groups:
        return False
    forget_sizes(model)
    for index, group in enumerate(groups):
        for position, axis in group:
            dim = model.graph.input[position].type.tensor_type.shape.dim[axis]
            dim.Clear()
            if named:
                dim.dim_param = f"N{index}"
    model.CopyFrom(with_inferred_outputs(model))
    return True
