"""Slice(x) = x, where it keeps every element of each axis, in order."""

from onnx_conformance.rewrite import NO_MATCH, Dim, Graph, Node, Outcome, transform

from .._shared.reshaping import kept_indices, slice_cuts

# Exporters write "to the end" as the largest integer of either index type.
_LONGEST_AXIS = 2**31 - 1


@transform(root="Slice", presets=["simplify"])
def eliminate_nop_slice(graph: Graph, node: Node) -> Outcome:
    x = node.inputs[0]
    for axis, cut in slice_cuts(graph, node).items():
        if not _keeps_all(cut, x.shape[axis] if x.shape else None):
            return NO_MATCH
    return graph.forward(node.outputs[0], x)


def _keeps_all(cut: slice, dim: Dim | None) -> bool:
    size = dim if isinstance(dim, int) else _LONGEST_AXIS
    return kept_indices(cut, size) == range(size)
