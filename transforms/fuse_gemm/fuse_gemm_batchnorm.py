"""BatchNormalization(x·W + b) = x·(W·s) + (b·s + t), where s = scale / √(var + ε).

t is B − mean·s.
"""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, transform

from .._shared.affine import Affine, batchnorm_as_affine
from ._linear import followed_by, read_linear, replace_with_linear


@transform(root="BatchNormalization", presets=["simplify"])
def fuse_gemm_batchnorm(graph: Graph, norm: Node) -> Outcome:
    gemm = graph.producer(norm.inputs[0], "Gemm")
    if gemm is None:
        return NO_MATCH
    if graph.is_shared(gemm.outputs[0]):
        return Refused("the Gemm's result is needed elsewhere")
    step = Affine(norm.inputs[0], *batchnorm_as_affine(graph, norm))

    return replace_with_linear(graph, norm, followed_by(graph, read_linear(graph, gemm), step))
