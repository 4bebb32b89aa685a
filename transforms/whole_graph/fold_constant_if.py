"""If(true) = its then-branch, and If(false) = its else-branch."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, transform

from ._forwarding import forward_outputs, require_forwardable


@transform(root="If", presets=["simplify"])
def fold_constant_if(graph: Graph, node: Node) -> Outcome:
    condition = graph.constant(node.inputs[0])
    if condition is None:
        return NO_MATCH
    if condition.size != 1:
        return Refused("the condition is not a single value")
    branches = dict(zip(node.attrs, node.bodies, strict=True))
    taken = branches["then_branch" if condition.item() else "else_branch"]
    if taken.proto.sparse_initializer:
        return Refused("the branch has sparse initializers")
    require_forwardable(graph, node, taken.outputs)

    return forward_outputs(graph, node, graph.hoist(taken))
