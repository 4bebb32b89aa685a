"""MatMul(A, B) + C = Gemm(A, B, C), where A and B are matrices and C does not widen the product."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, Tensor, transform

from .._shared.broadcasting import fits_into
from .._shared.operands import in_either_order


@transform(root="Add", presets=["simplify"], priority=1)
def fuse_gemm_matmul_add(graph: Graph, add: Node) -> Outcome:
    return in_either_order(graph, add, _fuse)


def _fuse(graph: Graph, add: Node, product: Tensor, addend: Tensor) -> Outcome:
    matmul = graph.producer(product, "MatMul")
    if matmul is None:
        return NO_MATCH
    if graph.is_shared(product):
        return Refused("the product is needed elsewhere")
    if any(graph.rank(factor) != 2 for factor in matmul.inputs):
        return Refused("Gemm takes only matrices")
    if graph.dtype(product).kind != "f":
        return Refused("onnxruntime has no integer Gemm")
    if not fits_into(graph.shape(addend), graph.shape(product)):
        return Refused("the addend may widen the product")

    return graph.replace(add, "Gemm", [*matmul.inputs, addend])
