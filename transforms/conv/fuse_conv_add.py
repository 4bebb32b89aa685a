"""Conv(x, W, b) + t = Conv(x, W, b + t), and Conv(x + t, W, b) = Conv(x, W, b + Σ W·t).

t is a constant for each channel, from an Add or a Sub. The second form allows no padding.
"""

from onnx_conformance.rewrite import Graph, Node, Outcome, transform

from .._shared.channels import SHIFTS
from ._convolution import fold_step_after, fold_step_before


@transform(root=(*SHIFTS, "Conv"), presets=["simplify"])
def fuse_conv_add(graph: Graph, node: Node) -> Outcome:
    if node.op == "Conv":
        return fold_step_before(graph, node, SHIFTS)
    return fold_step_after(graph, node, "Conv")
