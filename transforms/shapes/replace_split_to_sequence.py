"""SequenceAt(SplitToSequence(x), i) = output i of a Split, for constant positions and sizes."""

from onnx_conformance.rewrite import APPLIED, Graph, Node, Outcome, Refused, transform

from .._shared.reshaping import from_the_front


@transform(root="SplitToSequence", presets=["simplify"])
def replace_split_to_sequence(graph: Graph, node: Node) -> Outcome:
    x, sequence = node.inputs[0], node.outputs[0]
    readers = graph.readers(sequence)
    if graph.is_output(sequence) or {it.op for it in readers} != {"SequenceAt"}:
        return Refused("it is needed as a sequence")
    if any(it.scope is not graph.scope for it in readers):
        return Refused("a subgraph reads the sequence")
    [axis] = from_the_front(graph, [graph.argument(node, "axis")], x)
    sizes = _sizes(graph, node, axis)
    positions = [graph.values(it.inputs[1]).item() for it in readers]
    if not all(-len(sizes) <= position < len(sizes) for position in positions):
        return Refused("a position lies outside the sequence")
    has_sizes = node.input(1) is not None
    drops_axis = not graph.argument(node, "keepdims")
    if has_sizes and drops_axis and set(sizes) == {1}:
        return Refused("runtimes disagree on whether keepdims counts beside given sizes")

    split = graph.emit_many("Split", [x], len(sizes), axis=axis, split=sizes)[0].inputs[0]
    for reader, position in zip(readers, positions, strict=True):
        piece = split.outputs[position]
        if drops_axis and not has_sizes:
            piece = graph.emit("Squeeze", [piece], axes=[axis])
        graph.forward(reader.outputs[0], piece)
    return APPLIED


def _sizes(graph: Graph, node: Node, axis: int) -> list[int]:
    given: int | list[int] = graph.argument(node, "split", 1)
    if isinstance(given, list):
        return given
    length = graph.shape(node.inputs[0])[axis]
    if not isinstance(length, int):
        raise Refused("the number of parts is not static")
    return [min(given, length - start) for start in range(0, length, given)]
