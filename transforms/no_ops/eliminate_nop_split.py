"""Split(x) = x, where it has one output."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, transform


@transform(root="Split", presets=["simplify"])
def eliminate_nop_split(graph: Graph, split: Node) -> Outcome:
    if len(split.outputs) > 1:
        return NO_MATCH
    return graph.forward(split.outputs[0], split.inputs[0])
