"""Gemm(Aᵀ, B, C) = Gemm(A, B, C) with transA flipped, and likewise for B."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Tensor, transform


@transform(root="Gemm", presets=["simplify"], priority=1)
def fuse_transpose_gemm(graph: Graph, gemm: Node) -> Outcome:
    a, swaps_a = _before_transpose(graph, gemm.inputs[0])
    b, swaps_b = _before_transpose(graph, gemm.inputs[1])
    if [a, b] == gemm.inputs[:2]:
        return NO_MATCH

    flags = {
        "transA": bool(graph.argument(gemm, "transA")) != swaps_a or None,
        "transB": bool(graph.argument(gemm, "transB")) != swaps_b or None,
    }
    return graph.replace(gemm, "Gemm", [a, b, gemm.input(2)], **gemm.attrs | flags)


def _before_transpose(graph: Graph, factor: Tensor) -> tuple[Tensor, bool]:
    """The matrix that the factor comes from, and whether its axes were swapped on the way."""
    transpose = graph.producer(factor, "Transpose")
    if transpose is None:
        return factor, False
    return transpose.inputs[0], graph.argument(transpose, "perm") != [0, 1]
