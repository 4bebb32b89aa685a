"""x·U, x·V, … = Split(x·[U V …]), for constant matrices."""

import numpy as np

from onnx_conformance.rewrite import APPLIED, NO_MATCH, Graph, Node, Outcome, Refused, transform


@transform(root="MatMul", presets=["simplify"], priority=-1, undoes_lowering=True)
def fuse_sibling_matmuls(graph: Graph, root: Node) -> Outcome:
    x = root.inputs[0]
    # One look at the readers serves them all.
    examined = graph.memo.setdefault("multiplied tensors", set())
    if len(x.outputs) < 2 or (x, graph.scope) in examined:
        return NO_MATCH
    examined.add((x, graph.scope))
    products = [it for it in graph.readers(x) if it.op == "MatMul" and it.scope is graph.scope]
    if len(products) < 2:
        return NO_MATCH
    siblings = [it for it in products if _owns_a_matrix(graph, it) and not _folds_better(graph, it)]
    if len(siblings) < 2:
        return Refused("no two have a constant matrix of their own and nothing to fold into it")
    if sum(_is_cut_into_heads(graph, it) for it in siblings) > 1:
        return Refused("a runtime fuses attention whole, and looks for separate projections")

    matrices = [graph.values(it.inputs[1]) for it in siblings]
    joined = graph.emit("MatMul", [x, np.concatenate(matrices, axis=1)])
    widths = [matrix.shape[1] for matrix in matrices]
    parts = graph.emit_many("Split", [joined], len(widths), axis=graph.rank(x) - 1, split=widths)
    for sibling, part in zip(siblings, parts, strict=True):
        graph.forward(sibling.outputs[0], part)
    return APPLIED


def _owns_a_matrix(graph: Graph, matmul: Node) -> bool:
    """A weight with other readers would end up in the file twice."""
    weight = matmul.inputs[1]
    return weight.is_constant and graph.rank(weight) == 2 and not graph.is_shared(weight)


def _folds_better(graph: Graph, matmul: Node) -> bool:
    """Whether its reader can go into the weights or a Gemm, which a Split would prevent."""
    product = matmul.outputs[0]
    if graph.is_shared(product) or not product.outputs:
        return False
    reader = product.outputs[0]
    if reader.op in ("Add", "Sub"):
        return graph.rank(product) == 2
    return reader.op in ("Mul", "Div") and any(it.is_constant for it in reader.inputs)


def _is_cut_into_heads(graph: Graph, matmul: Node) -> bool:
    nodes = [matmul]
    for op in ("Add", "Reshape", "Transpose"):
        nodes = [it for node in nodes for it in graph.readers(node.outputs[0]) if it.op == op]
    return bool(nodes)
