"""Expand(x, s) = x where it widens nothing, and f(Expand(x, s), y) = f(x, y) where y widens x too.

f is an operator that broadcasts all its operands against each other.
"""

from collections.abc import Sequence

from onnx_conformance.rewrite import (
    APPLIED,
    Graph,
    Node,
    Outcome,
    Refused,
    Shape,
    Tensor,
    transform,
)

_BROADCASTING = {
    *("Add", "Sub", "Mul", "Div", "Mod", "Pow", "Sum", "Mean", "Max", "Min", "Where"),
    *("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "And", "Or", "Xor"),
    *("BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor"),
}


@transform(root="Expand", presets=["simplify"])
def eliminate_expand(graph: Graph, expand: Node) -> Outcome:
    x, expanded = expand.inputs[0], expand.outputs[0]
    target = graph.sizes(expand.inputs[1])
    if target is None:
        return Refused("the length of its shape is unknown")
    if _supply(target, [x]):
        return graph.forward(expanded, x)

    readers = graph.readers(expanded)
    if graph.is_output(expanded) or not readers:
        return Refused("the expanded tensor is itself a result")
    if any(reader.op not in _BROADCASTING for reader in readers):
        return Refused("a reader does not broadcast")
    operands = {it: [x if one is expanded else one for one in it.inputs] for it in readers}
    if not all(_supply(target, tensors) for tensors in operands.values()):
        return Refused("a reader's other operands do not widen x as far")
    for reader in readers:
        for index in [index for index, it in enumerate(reader.inputs) if it is expanded]:
            graph.rewire(reader, index, x)
    return APPLIED


def _supply(target: Shape, tensors: Sequence[Tensor]) -> bool:
    """Whether broadcasting the tensors gives every axis of the target, at its size."""
    shapes = [tensor.shape or () for tensor in tensors]
    for place, size in enumerate(reversed(target), start=1):
        found = [shape[-place] for shape in shapes if len(shape) >= place]
        if not found or size not in (1, *found):
            return False
    return True
