"""Commuted forms of a pattern."""

from collections.abc import Callable

from onnx_conformance.rewrite import APPLIED, NO_MATCH, Graph, Node, Outcome, Refused, Tensor


def in_either_order(
    graph: Graph, node: Node, rewrite: Callable[[Graph, Node, Tensor, Tensor], Outcome]
) -> Outcome:
    """Try a rewrite on a binary node's operands as they stand, and then swapped."""
    result: Outcome = NO_MATCH
    for one, other in (tuple(node.inputs), tuple(reversed(node.inputs))):
        try:
            outcome = rewrite(graph, node, one, other)
        except Refused as refusal:
            outcome = refusal
        if outcome is APPLIED:
            return outcome
        if outcome is not NO_MATCH:
            result = outcome
    return result
