"""Reshape(x, [rows, columns]) = Flatten(x, axis), where the sizes before axis multiply to rows."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused
from onnx_conformance.rewrite.shapes.sizes import UNKNOWN, product

from ._lowering import lowering


@lowering(root="Reshape")
def replace_reshape_with_flatten(graph: Graph, reshape: Node) -> Outcome:
    if graph.rank(reshape.outputs[0]) != 2:
        return NO_MATCH
    graph.assume_defaults(reshape)
    x = reshape.inputs[0]
    # Where sizes of 1 leave a choice, take the axis that most accelerators insist on.
    axes = sorted(range(graph.rank(x) + 1), key=lambda axis: axis != 1)
    axis = next((axis for axis in axes if _flattens_at(graph, reshape, axis)), None)
    if axis is None:
        return Refused("no Flatten is known to give that shape")

    return graph.replace(reshape, "Flatten", [x], axis=axis)


def _flattens_at(graph: Graph, reshape: Node, axis: int) -> bool:
    source, wanted = graph.shape(reshape.inputs[0]), graph.shape(reshape.outputs[0])
    flat = (product(source[:axis]), product(source[axis:]))
    target = graph.sizes(reshape.inputs[1]) or (UNKNOWN, UNKNOWN)
    # One side settles the other unless it is 0, which it cannot be where the other is a -1.
    return flat == wanted or any(
        size == expected and (other == -1 or (isinstance(size, int) and size > 0))
        for size, expected, other in zip(flat, wanted, reversed(target), strict=True)
    )
