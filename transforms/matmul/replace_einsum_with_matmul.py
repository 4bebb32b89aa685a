"""Einsum("...ij,...jk->...ik", A, B) = MatMul(A, B), under any labels and in either order.

A product of matrices with transposed factors is a Gemm.
"""

from itertools import product

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, Tensor, transform

_ELLIPSIS = "..."
_MATMUL_TYPES = ("float16", "float32", "float64", "int32", "int64", "uint32", "uint64")
_Factor = tuple[Tensor, str]


@transform(root="Einsum", presets=["simplify"])
def replace_einsum_with_matmul(graph: Graph, einsum: Node) -> Outcome:
    if len(einsum.inputs) != 2:
        return NO_MATCH
    if graph.dtype(einsum.inputs[0]).name not in _MATMUL_TYPES:
        return Refused("onnxruntime has no MatMul of this type")
    factors, result = _read_equation(graph, einsum)
    if len(_contracted_sizes(graph, factors, result)) != 1:
        return Refused("MatMul sums over one axis, which it does not broadcast")

    for (a, left), (b, right) in (factors, factors[::-1]):
        if _matmul_labels(left, right) == result:
            return graph.replace(einsum, "MatMul", [a, b])
    return _replace_with_gemm(graph, einsum, factors, result)


def _replace_with_gemm(graph: Graph, einsum: Node, factors: list[_Factor], result: str) -> Outcome:
    if graph.dtype(einsum.inputs[0]).kind != "f":
        return Refused("onnxruntime has no integer Gemm")
    if any(len(labels) != 2 for _, labels in factors):
        return Refused("Gemm takes only matrices")
    for (a, left), (b, right) in (factors, factors[::-1]):
        for trans_a, trans_b in product((None, 1), repeat=2):
            labels = left[::-1] if trans_a else left, right[::-1] if trans_b else right
            if _matmul_labels(*labels) == result:
                return graph.replace(einsum, "Gemm", [a, b], transA=trans_a, transB=trans_b)
    return Refused("the equation is no matrix product")


def _read_equation(graph: Graph, einsum: Node) -> tuple[list[_Factor], str]:
    """One label an axis, for each factor and for the result. An ellipsis is spelled in digits."""
    terms, arrow, result = graph.argument(einsum, "equation").replace(" ", "").partition("->")
    factors, widest = [], ""
    for tensor, term in zip(einsum.inputs, terms.split(","), strict=True):
        count = graph.rank(tensor) - len(term.replace(_ELLIPSIS, ""))
        batch = "".join(chr(ord("0") + axis) for axis in reversed(range(count)))
        factors.append((tensor, term.replace(_ELLIPSIS, batch)))
        widest = max(widest, batch, key=len)
    if arrow:
        return factors, result.replace(_ELLIPSIS, widest)
    single = sorted(label for label in terms if label.isalpha() and terms.count(label) == 1)
    if len({label.isupper() for label in single}) > 1:
        raise Refused("runtimes disagree on the order of upper and lower case labels")
    return factors, widest + "".join(single)


def _contracted_sizes(graph: Graph, factors: list[_Factor], result: str) -> set[int | str]:
    return {
        size
        for tensor, labels in factors
        for label, size in zip(labels, graph.shape(tensor), strict=True)
        if label not in result
    }


def _matmul_labels(left: str, right: str) -> str | None:
    """The labels of MatMul's result, where it is what Einsum does with these factors."""
    inner, columns = right[-2:][:1], right[-2:][1:]
    shorter, batch = sorted((left[:-2], right[:-2]), key=len)
    result = batch + left[-2:-1] + columns
    is_product = left[-1:] == inner != "" and batch.endswith(shorter) and inner not in result
    return result if is_product else None
