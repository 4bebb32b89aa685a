"""BatchNormalization(Conv(x, W, b)) = Conv(x, W·s, b·s + t), where s = scale / √(var + ε).

t is B − mean·s. A BatchNormalization before a Conv without padding goes into it as well.
"""

from onnx_conformance.rewrite import Graph, Node, Outcome, transform

from .._shared.channels import NORMALIZATION
from ._convolution import fold_step_after, fold_step_before


@transform(root=(NORMALIZATION, "Conv"), presets=["simplify"])
def fuse_conv_batchnorm(graph: Graph, node: Node) -> Outcome:
    if node.op == "Conv":
        return fold_step_before(graph, node, (NORMALIZATION,))
    return fold_step_after(graph, node, "Conv")
