"""Flatten(x) = x, where x is a matrix and its rows stay its rows."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, transform

from .._shared.reshaping import from_the_front


@transform(root="Flatten", presets=["simplify"])
def eliminate_nop_flatten(graph: Graph, flatten: Node) -> Outcome:
    x = flatten.inputs[0]
    if x.shape is None or len(x.shape) != 2:
        return NO_MATCH
    (axis,) = from_the_front(graph, [graph.argument(flatten, "axis")], x)
    changes_sides = {0: x.shape[0], 2: x.shape[1]}
    if changes_sides.get(axis, 1) != 1:
        return NO_MATCH
    return graph.forward(flatten.outputs[0], x)
