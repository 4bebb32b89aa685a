"""Transpose(x, p) = x, where p moves no axis, or only axes of size 1 among themselves."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, transform

from .._shared.reshaping import permutation


@transform(root="Transpose", presets=["simplify"])
def eliminate_nop_transpose(graph: Graph, transpose: Node) -> Outcome:
    x = transpose.inputs[0]
    moved = [axis for place, axis in enumerate(permutation(graph, transpose)) if axis != place]
    if any(x.shape is None or x.shape[axis] != 1 for axis in moved):
        return NO_MATCH
    return graph.forward(transpose.outputs[0], x)
