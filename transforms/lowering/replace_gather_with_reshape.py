"""Gather(x, i) = Reshape(Slice(x, i, i + 1)) for one constant index.

An axis of size 1 needs no Slice, and an index that is a vector no Reshape after it.
"""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused

from .._shared.reshaping import emit_reshape, from_the_front
from ._lowering import lowering

_TO_THE_END = 2**63 - 1


@lowering(root="Gather")
def replace_gather_with_reshape(graph: Graph, gather: Node) -> Outcome:
    x, indices = gather.inputs[0], graph.constant(gather.inputs[1])
    if indices is None:
        return NO_MATCH
    if indices.size != 1:
        return Refused("it takes several indices, or none")
    (axis,) = from_the_front(graph, [graph.argument(gather, "axis")], x)
    shape, index = graph.shape(x), indices.item()
    size = shape[axis]
    if isinstance(size, int) and not -size <= index < size:
        return Refused("the index is out of range, which a Slice would hide")

    if size != 1:
        end = _TO_THE_END if index == -1 else index + 1
        x = graph.emit("Slice", [x], starts=[index], ends=[end], axes=[axis])
    if size == 1 or indices.ndim != 1:
        x = emit_reshape(graph, x, (*shape[:axis], *indices.shape, *shape[axis + 1 :]))
    return graph.forward(gather.outputs[0], x)
