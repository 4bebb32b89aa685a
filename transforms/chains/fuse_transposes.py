"""Transpose(Transpose(x, p), q) = Transpose(x, p[q]), and nothing where p[q] is the identity."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, transform

from .._shared.reshaping import permutation


@transform(root="Transpose", presets=["simplify"])
def fuse_transposes(graph: Graph, second: Node) -> Outcome:
    first = graph.producer(second.inputs[0], "Transpose")
    if first is None:
        return NO_MATCH
    inner, outer = permutation(graph, first), permutation(graph, second)

    perm = [inner[axis] for axis in outer]
    if perm == sorted(perm):
        return graph.forward(second.outputs[0], first.inputs[0])
    return graph.replace(second, "Transpose", first.inputs, perm=perm)
