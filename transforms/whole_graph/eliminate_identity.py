"""Identity(x) = x, unless an output needs the node for its name."""

from onnx_conformance.rewrite import Graph, Node, Outcome, transform


# Before folding, which would copy a constant.
@transform(root="Identity", presets=["simplify"], priority=3)
def eliminate_identity(graph: Graph, identity: Node) -> Outcome:
    return graph.forward(identity.outputs[0], identity.inputs[0])
