"""Conv(x, W, b)·s = Conv(x, W·s, b·s), and Conv(x·s, W, b) = Conv(x, W·s, b).

s is a constant for each channel, from a Mul or a Div.
"""

from onnx_conformance.rewrite import Graph, Node, Outcome, transform

from .._shared.channels import SCALES
from ._convolution import fold_step_after, fold_step_before


@transform(root=(*SCALES, "Conv"), presets=["simplify"])
def fuse_conv_mul(graph: Graph, node: Node) -> Outcome:
    if node.op == "Conv":
        return fold_step_before(graph, node, SCALES)
    return fold_step_after(graph, node, "Conv")
