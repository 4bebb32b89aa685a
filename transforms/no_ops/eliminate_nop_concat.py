"""Concat(x) = x, and an operand that is empty along the axis adds nothing."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, transform


@transform(root="Concat", presets=["simplify"])
def eliminate_nop_concat(graph: Graph, concat: Node) -> Outcome:
    axis = graph.argument(concat, "axis")
    filled = [it for it in concat.inputs if not it.shape or it.shape[axis] != 0]
    kept = filled or concat.inputs[:1]
    if len(kept) == 1:
        return graph.forward(concat.outputs[0], kept[0])
    if len(kept) == len(concat.inputs):
        return NO_MATCH
    return graph.replace(concat, "Concat", kept, axis=axis)
