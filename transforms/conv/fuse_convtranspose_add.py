"""ConvTranspose(x, W, b) + t = ConvTranspose(x, W, b + t).

t is a constant for each channel, from an Add or a Sub.
"""

from onnx_conformance.rewrite import Graph, Node, Outcome, transform

from .._shared.channels import SHIFTS
from ._convolution import fold_step_after


@transform(root=SHIFTS, presets=["simplify"])
def fuse_convtranspose_add(graph: Graph, step: Node) -> Outcome:
    return fold_step_after(graph, step, "ConvTranspose")
