"""A node goes if no node reads its outputs and no graph returns them."""

from onnx_conformance.rewrite import ANY, NO_MATCH, Graph, Node, Outcome, Refused, transform


@transform(root=ANY, presets=["simplify"], priority=4)
def eliminate_dead_nodes(graph: Graph, node: Node) -> Outcome:
    if any(output.is_used for output in node.outputs):
        return NO_MATCH
    if not node.outputs:
        return Refused("a node without outputs is there for its effect")

    return graph.remove(node)
