"""Where(Not(c), a, b) = Where(c, b, a)."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, transform


@transform(root="Where", presets=["simplify"])
def fuse_not_where(graph: Graph, where: Node) -> Outcome:
    condition, chosen, otherwise = where.inputs
    negation = graph.producer(condition, "Not")
    if negation is None:
        return NO_MATCH
    return graph.replace(where, "Where", [negation.inputs[0], otherwise, chosen])
