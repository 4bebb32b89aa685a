"""Doc strings and metadata, in which exporters record the paths and source lines of a model."""

from copy import deepcopy
from typing import Any

from onnx import ModelProto

from onnx_conformance.protos.walk import all_nodes, subgraphs


def without_annotations(model: ModelProto) -> ModelProto:
    """The model itself where it has none."""
    if not any(it.doc_string or it.metadata_props for it in _annotated(model)):
        return model
    bare = deepcopy(model)
    for proto in _annotated(bare):
        proto.ClearField("doc_string")
        proto.ClearField("metadata_props")
    return bare


def _annotated(model: ModelProto) -> list[Any]:
    nodes = [node for body in (model.graph, *model.functions) for node in all_nodes(body)]
    graphs = [model.graph, *(graph for node in nodes for graph in subgraphs(node))]
    fields = (
        field for it in graphs for field in (it.input, it.output, it.value_info, it.initializer)
    )
    return [model, *model.functions, *graphs, *nodes, *(it for field in fields for it in field)]
