"""Relu(Relu(x)) = Relu(x)."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, transform


@transform(root="Relu", presets=["simplify"])
def fuse_relus(graph: Graph, second: Node) -> Outcome:
    if graph.producer(second.inputs[0], "Relu") is None:
        return NO_MATCH
    return graph.forward(second.outputs[0], second.inputs[0])
