"""Gather(Shape(x), i) is a constant where dimension i is static, whatever the others are."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, transform

from ._constants import fold, holds_sizes, is_static


@transform(root="Gather", presets=["simplify"], priority=1)
def fold_shape_gather(graph: Graph, gather: Node) -> Outcome:
    if not holds_sizes(gather.inputs[0]):
        return NO_MATCH
    graph.assume_defaults(gather)
    if not is_static(graph, gather.outputs[0]):
        return Refused("a dimension that it picks is not static")
    return fold(graph, gather.outputs[0])
