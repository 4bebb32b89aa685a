"""x·s + t = BatchNormalization(x), with scale s, B = t, mean 0, var 1 and ε = 0.

s or t comes from a Mul, Div, Add or Sub with a constant for each channel, or one for all.
"""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome

from .._shared.affine import ARITHMETIC, variable_operand
from .._shared.channels import per_channel
from .._shared.rounding import is_exact, require_no_step_after
from ._lowering import count_channels, emit_batchnorm, lowering


# Before defuse_sub and defuse_div, which may need two nodes.
@lowering(root=ARITHMETIC, priority=1)
def replace_arithmetic_with_batchnorm(graph: Graph, node: Node) -> Outcome:
    x = variable_operand(node)
    if x is None:
        return NO_MATCH
    channels = count_channels(graph, x)
    affine = per_channel(graph, node, graph.shape(x))
    if node.op == "Div" and not is_exact(affine.scale):
        require_no_step_after(graph, node.outputs[0])

    norm = emit_batchnorm(graph, x, channels, affine.scale, affine.shift)
    return graph.forward(node.outputs[0], norm)
