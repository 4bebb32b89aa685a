"""f(x) = f(x): a node that repeats an earlier one, on equal inputs, gives way to it."""

from collections.abc import Callable, Hashable

from onnx_conformance.protos.schemas import attribute_defaults
from onnx_conformance.rewrite import ANY, NO_MATCH, Graph, Node, Outcome, Refused, Tensor, transform

from ._determinism import require_deterministic
from ._forwarding import forward_outputs
from ._twins import Twins, digest

_COMMUTATIVE = ("Add", "Mul", "And", "Or", "Xor", "Equal")


# Merging comes before fusing, which would make twins differ.
@transform(root=ANY, presets=["simplify"], priority=1)
def eliminate_common_subexpressions(graph: Graph, node: Node) -> Outcome:
    # Equal Constants are duplicate initializers, and an Identity that stays names an output.
    if node.op in ("Constant", "Identity") or node.bodies:
        return NO_MATCH
    if __name__ not in graph.memo:
        graph.memo[__name__] = Twins[Node](_outline, lambda it: _computation(graph, it))
    twin: Node = graph.memo[__name__].earliest(node)
    if twin is node or twin.is_removed:
        return NO_MATCH
    # The twin may have been rewritten since it was indexed.
    if _computation(graph, twin) != _computation(graph, node):
        return NO_MATCH
    require_deterministic(graph, node)
    pairs = zip(node.outputs, twin.outputs, strict=True)
    if sum(graph.is_output(one) and graph.is_output(other) for one, other in pairs) > 1:
        return Refused("each output that keeps its name would need an Identity")

    return forward_outputs(graph, node, twin.outputs)


def _outline(node: Node) -> Hashable:
    return node.scope, node.op, _operands(node, lambda constant: constant.shape)


def _computation(graph: Graph, node: Node) -> Hashable:
    operands = _operands(node, lambda it: (it.dtype, it.shape, digest(graph.values(it))))
    defaults = attribute_defaults(node.op, graph.opset)
    attributes = frozenset(
        it.SerializeToString()
        for it in node.proto.attribute
        if node.attrs[it.name] != defaults.get(it.name)
    )
    # Split divides by the number of its outputs, and BatchNormalization trains if it has several.
    outputs = tuple(bool(it.name) for it in node.outputs)
    return operands, attributes, outputs


def _operands(node: Node, describe_constant: Callable[[Tensor], Hashable]) -> Hashable:
    keys = [describe_constant(it) if it.is_constant else it.name and it for it in node.inputs]
    return frozenset(keys) if node.op in _COMMUTATIVE else tuple(keys)
