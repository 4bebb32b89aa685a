"""Shape(x) and Size(x) are constants where the dimensions that they read are static."""

from onnx_conformance.rewrite import Graph, Node, Outcome, Refused, transform

from ._constants import fold, is_static


@transform(root=["Shape", "Size"], presets=["simplify"])
def fold_shape(graph: Graph, node: Node) -> Outcome:
    if not is_static(graph, node.outputs[0]):
        return Refused("a dimension that it reads is not static")
    return fold(graph, node.outputs[0])
