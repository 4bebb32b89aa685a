"""Independent small graphs in one model, which costs far less to judge than each alone."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy

from onnx import GraphProto, ModelProto, NodeProto, SparseTensorProto, TensorProto, ValueInfoProto

from onnx_conformance.protos.index import GraphIndex
from onnx_conformance.protos.names import rename_tensors, tensor_names
from onnx_conformance.protos.walk import all_nodes

_FIELDS = ("input", "initializer", "sparse_initializer", "node", "value_info", "output")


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
    if len(parts := _connected_names(model.graph)) < 2:
        return [model]
    models = [_without_graph(model) for _ in parts]
    for part, names in zip(models, parts, strict=True):
        _copy_items(model.graph, part.graph, names.__contains__)
    return [it for it in models if it.graph.output]


def without_parts(model: ModelProto, parts: Iterable[ModelProto]) -> ModelProto:
    """All else stays, dead nodes and unread inputs too."""
    gone = {name for part in parts for name in tensor_names(part.graph)}
    rest = deepcopy(model)
    for field in _FIELDS:
        rest.graph.ClearField(field)
    _copy_items(model.graph, rest.graph, lambda name: name not in gone)
    return rest


def _connected_names(graph: GraphProto) -> list[set[str]]:
    index = GraphIndex(graph)
    unseen = dict.fromkeys(reversed(range(len(index.nodes))))
    parts: list[set[str]] = []
    while unseen:
        pending, names = [unseen.popitem()[0]], set[str]()
        while pending:
            at = pending.pop()
            for name in {*index.reads[at], *index.nodes[at].output} - names - {""}:
                names.add(name)
                for other in (index.producers.get(name), *index.readers[name]):
                    if other in unseen:
                        del unseen[other]
                        pending.append(other)
        parts.append(names)
    return parts


def _copy_items(source: GraphProto, target: GraphProto, is_wanted: Callable[[str], bool]) -> None:
    for field in _FIELDS:
        getattr(target, field).extend(it for it in getattr(source, field) if is_wanted(_name(it)))


def _name(item: NodeProto | SparseTensorProto | TensorProto | ValueInfoProto) -> str:
    if isinstance(item, NodeProto):
        return str(max(item.output, default=""))
    return str(item.values.name if isinstance(item, SparseTensorProto) else item.name)


def _without_graph(model: ModelProto) -> ModelProto:
    empty = ModelProto(
        ir_version=model.ir_version, opset_import=model.opset_import, functions=model.functions
    )
    empty.graph.name = model.graph.name
    return empty
