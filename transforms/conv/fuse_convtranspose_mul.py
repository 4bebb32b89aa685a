"""ConvTranspose(x, W, b)·s = ConvTranspose(x, W·s, b·s).

s is a constant for each channel, from a Mul or a Div.
"""

from onnx_conformance.rewrite import Graph, Node, Outcome, transform

from .._shared.channels import SCALES
from ._convolution import fold_step_after


@transform(root=SCALES, presets=["simplify"])
def fuse_convtranspose_mul(graph: Graph, step: Node) -> Outcome:
    return fold_step_after(graph, step, "ConvTranspose")
