"""Concat(a, Concat(b, c), d) = Concat(a, b, c, d), where both work along one axis."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, transform

from .._shared.reshaping import from_the_front
from ._variadic import nested_inputs


@transform(root="Concat", presets=["simplify"])
def fuse_concats(graph: Graph, outer: Node) -> Outcome:
    inputs = nested_inputs(graph, outer, lambda inner: _share_their_axis(graph, inner, outer))
    if inputs is None:
        return NO_MATCH
    return graph.replace(outer, "Concat", inputs, axis=graph.argument(outer, "axis"))


def _share_their_axis(graph: Graph, inner: Node, outer: Node) -> bool:
    axes = {graph.argument(inner, "axis"), graph.argument(outer, "axis")}
    return len(axes) == 1 or len(set(from_the_front(graph, axes, inner.outputs[0]))) == 1
