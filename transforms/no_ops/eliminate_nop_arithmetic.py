"""x + 0 = x - 0 = x · 1 = x / 1 = Pow(x, 1) = x.

Likewise And(x, true), Or(x, false), Xor(x, false), and Where(true, x, y) = Where(false, y, x).
"""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, Tensor, transform

from .._shared.broadcasting import fits_into
from .._shared.operands import in_either_order
from .._shared.steps import feeds_a_step

_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1, "Pow": 1, "And": 1, "Or": 0, "Xor": 0}
_COMMUTATIVE = ("Add", "Mul", "And", "Or", "Xor")


@transform(root=(*_NEUTRAL, "Where"), presets=["simplify"], priority=1)
def eliminate_nop_arithmetic(graph: Graph, node: Node) -> Outcome:
    if node.op == "Where":
        return _take_the_chosen_side(graph, node)
    if node.op in _COMMUTATIVE:
        return in_either_order(graph, node, _drop_neutral)
    return _drop_neutral(graph, node, *node.inputs)


def _drop_neutral(graph: Graph, node: Node, x: Tensor, operand: Tensor) -> Outcome:
    if not _is_filled_with(graph, operand, _NEUTRAL[node.op]):
        return NO_MATCH
    if node.op in ("Add", "Sub") and feeds_a_step(graph, node.outputs[0]):
        return Refused("it may turn −0 into 0, which a pole tells apart")
    return _keep_only(graph, node, x)


def _take_the_chosen_side(graph: Graph, where: Node) -> Outcome:
    condition, if_true, if_false = where.inputs
    if _is_filled_with(graph, condition, True):
        return _keep_only(graph, where, if_true)
    if _is_filled_with(graph, condition, False):
        return _keep_only(graph, where, if_false)
    return NO_MATCH


def _is_filled_with(graph: Graph, tensor: Tensor, value: int) -> bool:
    values = graph.constant(tensor)
    return values is not None and bool((values == value).all())


def _keep_only(graph: Graph, node: Node, x: Tensor) -> Outcome:
    others = [graph.shape(it) for it in node.inputs if it is not x]
    if not all(fits_into(shape, x.shape or ()) for shape in others):
        return Refused("broadcasting may change the shape")
    return graph.forward(node.outputs[0], x)
