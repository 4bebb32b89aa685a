"""Reshape(MatMul(Reshape(A), B)) = MatMul(A, B), where the Reshapes only regroup A's rows.

Two stacks of matrices may also have their batch axes regrouped alike.
"""

from onnx_conformance.rewrite import (
    NO_MATCH,
    Dim,
    Graph,
    Node,
    Outcome,
    Refused,
    Shape,
    Tensor,
    transform,
)


@transform(root="Reshape", presets=["simplify"], priority=1)
def fuse_reshape_matmul(graph: Graph, last: Node) -> Outcome:
    matmul = graph.producer(last.inputs[0], "MatMul")
    first = matmul and graph.producer(matmul.inputs[0], "Reshape")
    if matmul is None or first is None:
        return NO_MATCH
    if graph.is_shared(matmul.outputs[0]):
        return Refused("the product is needed elsewhere")
    graph.assume_defaults(first, *filter(None, [graph.producer(matmul.inputs[1], "Reshape")]))
    graph.assume_defaults(matmul, last)
    a, b = first.inputs[0], matmul.inputs[1]
    if graph.shape(a)[-1:] != graph.shape(first.outputs[0])[-1:]:
        return Refused("the first Reshape changes the length of the rows")
    if graph.rank(b) != 2:
        b = _stack_regrouped_alike(graph, first, b)
    shape = (*graph.shape(a)[:-1], graph.shape(b)[-1])
    if not _is_same_shape(shape, graph.shape(last.outputs[0]), graph.shape(a)[-1]):
        return Refused("the last Reshape does not restore the leading axes")

    return graph.replace(last, "MatMul", [a, b])


def _stack_regrouped_alike(graph: Graph, first: Node, factor: Tensor) -> Tensor:
    second = graph.producer(factor, "Reshape")
    if second is None or graph.rank(factor) < 2:
        raise Refused("the second factor is neither a matrix nor a reshaped stack")
    (a, new_a), (b, new_b) = (
        (graph.shape(it.inputs[0]), graph.shape(it.outputs[0])) for it in (first, second)
    )
    if a[-2:] != new_a[-2:] or b[-2:] != new_b[-2:]:
        raise Refused("a Reshape changes the matrices of a stack")
    if a[:-2] != b[:-2] or new_a[:-2] != new_b[:-2]:
        raise Refused("the stacks broadcast, so regrouping them pairs other matrices")
    return second.inputs[0]


def _is_same_shape(one: Shape, other: Shape, row_length: Dim) -> bool:
    """One dimension follows from the rest, unless an empty axis hides how many rows there are."""
    if len(one) != len(other):
        return False
    alike = [dim for dim, twin in zip(one, other, strict=True) if dim == twin]
    is_never_zero = all(isinstance(dim, int) and dim > 0 for dim in (*alike, row_length))
    return len(alike) >= len(one) - is_never_zero
