"""Small edits on protos. Contexts share no code with the rewrite driver that they test."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto

from onnx_conformance.cases.text import with_inferred_outputs
from onnx_conformance.protos.names import tensor_names
from onnx_conformance.protos.walk import all_nodes, subgraphs

Item = TypeVar("Item")

PLACES = ("first", "middle", "last")
FLOAT_TYPES = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16)
# Their float inputs set an output's shape or must lie in a narrow range.
_STEERED_BY_FLOATS = ("Resize", "Upsample", "Range", "Dropout", "OneHot")


def at(place: str, items: Sequence[Item]) -> Item | None:
    """The item in that place, unless an earlier place already names it."""
    needed, index = {"first": (1, 0), "middle": (3, len(items) // 2), "last": (2, -1)}[place]
    return items[index] if len(items) >= needed else None


def fresh(model: ModelProto, stem: str) -> str:
    """Not by `Names`, whose suffixes would change the models that released draws are named for."""
    taken = tensor_names(model.graph)
    while stem in taken:
        stem += "_"
    return stem


def defined_names(graph: GraphProto) -> list[str]:
    declared = [it.name for it in (*graph.input, *graph.initializer)]
    return declared + [name for node in graph.node for name in node.output if name]


def free_float_constants(model: ModelProto) -> list[TensorProto]:
    """The float initializers that any other value could replace."""
    nodes = [node for body in (model.graph, *model.functions) for node in all_nodes(body)]
    steering = {
        name
        for node in nodes
        if node.op_type in _STEERED_BY_FLOATS
        for name in node.input[node.op_type != "Range" :]
    }
    for node in reversed(nodes):
        if steering.intersection(node.output):
            steering.update(node.input)
    floats = [it for it in model.graph.initializer if it.data_type in FLOAT_TYPES]
    return [it for it in floats if it.name not in steering]


def intermediates(model: ModelProto) -> list[ValueInfoProto]:
    """Tensors of known rank that pass from one node to another, constants aside."""
    typed = {it.name: it for it in with_inferred_outputs(model).graph.value_info}
    read = {name for node in model.graph.node for name in node.input}
    made = [name for node in model.graph.node if node.input for name in node.output]
    return [
        typed[name] for name in made if name in read and name in typed and is_ranked(typed[name])
    ]


def is_ranked(info: ValueInfoProto) -> bool:
    return bool(info.type.tensor_type.HasField("shape"))


def renamed(info: ValueInfoProto, name: str) -> ValueInfoProto:
    return ValueInfoProto(name=name, type=info.type)


def rename(nodes: Iterable[NodeProto], names: Mapping[str, str]) -> None:
    """Rename tensors wherever these nodes read or write them, in subgraphs too."""
    for node in nodes:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.output[:] = [names.get(name, name) for name in node.output]
        for body in subgraphs(node):
            rename(body.node, names)
            for named in (*body.input, *body.output, *body.initializer, *body.value_info):
                named.name = names.get(named.name, named.name)


def outputs_are_computed(graph: GraphProto) -> bool:
    """Whether each output is a tensor of its own that a node writes, and so can be rerouted."""
    made = {name for node in graph.node for name in node.output}
    names = [it.name for it in graph.output]
    return (
        len(set(names)) == len(names) and made >= set(names) and all(map(is_ranked, graph.output))
    )


def set_items(field: Any, items: Iterable[Any]) -> None:
    """Replace the contents of a repeated field, perhaps with some of its own items."""
    copies = [type(item).FromString(item.SerializeToString()) for item in items]
    del field[:]
    field.extend(copies)
