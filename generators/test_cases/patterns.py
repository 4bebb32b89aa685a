"""Edits that put back the patterns which torch's exporter simplifies away."""

from onnx import GraphProto, NodeProto, helper


def split_transpose(graph: GraphProto) -> None:
    """Swap the last two axes in two steps that do not commute."""
    last = _first(graph, "Transpose")
    last.attribute[0].ints[:] = [0, 3, 2, 1]
    _insert_before(graph, last, helper.make_node("Transpose", [], ["moved"], perm=[0, 2, 3, 1]))


def add_dropouts(graph: GraphProto) -> None:
    for ratio in (0.2, 0.3):
        dropout = helper.make_node("Dropout", [], [f"dropped_{ratio}"], ratio=ratio)
        _insert_before(graph, _first(graph, "Flatten"), dropout)


def share_constants(graph: GraphProto) -> None:
    """Equal Constant nodes become one, with all their readers."""
    first_with: dict[bytes, str] = {}
    shared: dict[str, str] = {}
    for node in list(graph.node):
        node.input[:] = [shared.get(name, name) for name in node.input]
        if node.op_type == "Constant":
            (name,) = node.output
            shared[name] = first_with.setdefault(node.attribute[0].SerializeToString(), name)
            if shared[name] != name:
                graph.node.remove(node)


def pin_batch(graph: GraphProto, batch: int) -> None:
    """An export with a dynamic batch keeps its Shape node; this makes that shape static."""
    for value in (graph.input[0], *graph.output):
        value.type.tensor_type.shape.dim[0].dim_value = batch


def _first(graph: GraphProto, operator: str) -> NodeProto:
    first: NodeProto = next(node for node in graph.node if node.op_type == operator)
    return first


def _insert_before(graph: GraphProto, reader: NodeProto, node: NodeProto) -> None:
    node.input.append(reader.input[0])
    reader.input[0] = node.output[0]
    graph.node.insert(list(graph.node).index(reader), node)
