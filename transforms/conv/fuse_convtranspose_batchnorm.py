"""BatchNormalization(ConvTranspose(x, W, b)) = ConvTranspose(x, W·s, b·s + t).

s is scale / √(var + ε), and t is B − mean·s.
"""

from onnx_conformance.rewrite import Graph, Node, Outcome, transform

from .._shared.channels import NORMALIZATION
from ._convolution import fold_step_after


@transform(root=NORMALIZATION, presets=["simplify"])
def fuse_convtranspose_batchnorm(graph: Graph, step: Node) -> Outcome:
    return fold_step_after(graph, step, "ConvTranspose")
