"""Independent small graphs in one model, which costs far less to judge than each alone."""

from collections.abc import Sequence
from copy import deepcopy

from onnx import ModelProto

from onnx_conformance.protos.names import rename_tensors, tensor_names
from onnx_conformance.protos.walk import all_nodes, subgraphs

_FIELDS = ("input", "initializer", "node", "value_info", "output")


def bundle(models: Sequence[ModelProto]) -> ModelProto:
    """They must import the same opsets and have no functions. Each one's names get its number."""
    whole = _without_graph(models[0])
    for number, model in enumerate(models):
        graph = deepcopy(model.graph)
        rename_tensors(graph, {name: f"{name}_{number}" for name in tensor_names(graph)})
        for node in all_nodes(graph):
            node.ClearField("name")
        for field in _FIELDS:
            getattr(whole.graph, field).extend(getattr(graph, field))
    return whole


def unbundle(model: ModelProto) -> list[ModelProto]:
    """The parts of any model that share no tensor and have an output."""
    graph = model.graph
    parts: list[set[str]] = []
    for node in graph.node:
        inner = [it for body in subgraphs(node) for it in all_nodes(body)]
        names = {name for it in (node, *inner) for name in (*it.input, *it.output) if name}
        joined = names.union(*(part for part in parts if part & names))
        parts = [part for part in parts if not part & names] + [joined]
    if len(parts) < 2:
        return [model]
    models = []
    for part in parts:
        models.append(_without_graph(model))
        for field in _FIELDS:
            items = getattr(graph, field)
            if field == "node":
                own = [it for it in items if part.intersection(it.output)]
            else:
                own = [it for it in items if it.name in part]
            getattr(models[-1].graph, field).extend(own)
    return [it for it in models if it.graph.output]


def _without_graph(model: ModelProto) -> ModelProto:
    empty = ModelProto(
        ir_version=model.ir_version, opset_import=model.opset_import, functions=model.functions
    )
    empty.graph.name = model.graph.name
    return empty
