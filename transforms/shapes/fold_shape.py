"""Shape(x) and Size(x) are constants where the dimensions that they read are static."""

from onnx_conformance.rewrite import Graph, Node, Outcome, Refused, transform

from ._constants import static_sizes


@transform(root=["Shape", "Size"], presets=["simplify"])
def fold_shape(graph: Graph, node: Node) -> Outcome:
    sizes = static_sizes(graph, node.outputs[0])
    if sizes is None:
        return Refused("a dimension that it reads is not static")
    return graph.forward(node.outputs[0], sizes)
