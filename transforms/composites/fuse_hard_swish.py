"""x · Clip(x + 3, 0, 6) / 6 = x · HardSigmoid(x, 1/6, 1/2) = HardSwish(x).

Before opset 14, which brought HardSwish, the rewrite ends at the second form.
"""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, Tensor, transform

from .._shared.rounding import require_no_step_after
from ._formulas import as_product, is_rounded, require_narrow_float, step, with_number


@transform(root=("Mul", "Div"), presets=["simplify"], priority=2)
def fuse_hard_swish(graph: Graph, product: Node) -> Outcome:
    coefficient, factors = as_product(graph, product)
    if len(factors) != 2:
        return NO_MATCH
    for x, other in (factors, factors[::-1]):
        gate = step(graph, other, "Clip", "HardSigmoid")
        if gate and gate.op == "HardSigmoid" and gate.inputs[0] is x:
            return _fuse_hard_sigmoid(graph, product, coefficient, gate)
        shifted = gate and with_number(graph, step(graph, gate.inputs[0], "Add"))
        if gate and gate.op == "Clip" and shifted and shifted[0] is x:
            return _fuse_clip(graph, product, coefficient, gate, *shifted)
    return NO_MATCH


def _fuse_hard_sigmoid(graph: Graph, product: Node, coefficient: float, gate: Node) -> Outcome:
    x = gate.inputs[0]
    require_narrow_float(graph, x)
    if not is_rounded(graph, graph.argument(gate, "alpha"), 1 / 6, x):
        return Refused("the slope is not 1/6")
    if graph.argument(gate, "beta") != 1 / 2:
        return Refused("the offset is not 1/2")
    if coefficient != 1:
        return Refused("the product has a further factor")

    return graph.replace(product, "HardSwish", [x])


def _fuse_clip(
    graph: Graph, product: Node, coefficient: float, clip: Node, x: Tensor, shift: float
) -> Outcome:
    require_narrow_float(graph, x)
    if shift != 3:
        return Refused("the shift is not 3")
    if (graph.argument(clip, "min"), graph.argument(clip, "max")) != (0, 6):
        return Refused("the bounds are not 0 and 6")
    if not is_rounded(graph, coefficient, 1 / 6, x):
        return Refused("the divisor is not 6")
    require_no_step_after(graph, product.outputs[0])

    if graph.has("HardSwish"):
        return graph.replace(product, "HardSwish", [x])
    return graph.replace(product, "Mul", [x, graph.emit("HardSigmoid", [x], alpha=1 / 6, beta=0.5)])
