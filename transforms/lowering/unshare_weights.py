"""f(c), g(c) = f(c), g(a copy of c): each reader gets a constant of its own."""

from onnx_conformance.rewrite import ANY, NO_MATCH, Graph, Node, Outcome, Refused

from ._lowering import MOST_ADDED_BYTES, lowering


# Last, since another lowering may leave the constant unread.
@lowering(root=ANY, priority=-1)
def unshare_weights(graph: Graph, node: Node) -> Outcome:
    outcome: Outcome = NO_MATCH
    for index, tensor in enumerate(node.inputs):
        copies = len(tensor.outputs) - 1
        if not tensor.is_constant or not copies:
            continue
        values = graph.values(tensor)
        if copies * values.nbytes <= MOST_ADDED_BYTES:
            outcome = graph.rewire(node, index, values)
        elif outcome is NO_MATCH:
            outcome = Refused("the copies would blow up the file")
    return outcome
