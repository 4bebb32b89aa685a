"""f(constants) = a constant, with the value that onnxruntime computes at the model's opset."""

from collections.abc import Sequence
from math import prod

from onnx_conformance.rewrite import (
    ANY,
    APPLIED,
    NO_MATCH,
    Graph,
    Node,
    Outcome,
    Refused,
    Tensor,
    transform,
)

from ._determinism import require_deterministic
from ._evaluation import evaluate

_MOST_ADDED_BYTES = 64 * 1024
# Anything smaller is a shape, a mask or a bias, whose copy is worth the node that it saves.
_SMALLEST_WEIGHT_BYTES = 4 * 1024
_MOST_SEQUENCE_NODES = 16


@transform(root=ANY, presets=["simplify"], priority=2)
def fold_constants(graph: Graph, node: Node) -> Outcome:
    nodes = _constant_expression(node)
    results = [it for it in node.outputs if it.is_used]
    if not nodes or not results or any(it.container_type for it in results):
        return NO_MATCH
    for part in nodes:
        require_deterministic(graph, part)
    if node.op in ("QuantizeLinear", "DequantizeLinear"):
        return Refused("a runtime needs it to pick quantized kernels")
    graph.assume_defaults(*nodes)
    room = _MOST_ADDED_BYTES + _freed_bytes(graph, nodes)
    if sum(_known_bytes(graph, it) for it in results) > room:
        return Refused("the result would blow up the file")
    if _copies_a_shared_weight(graph, node, results):
        return Refused("a weight that others read too would be stored twice")
    values = evaluate(graph, nodes, results)
    if sum(it.nbytes for it in values) > room:
        return Refused("the result, whose size depends on the data, would blow up the file")

    for result, value in zip(results, values, strict=True):
        graph.forward(result, value)
    return APPLIED


def _constant_expression(root: Node) -> list[Node]:
    """The root, after the nodes that build the sequences it reads: no initializer holds one.

    Empty where anything in it is known only at run time.
    """
    nodes = [root]
    for node in nodes:
        if node.op == "Constant" or node.bodies or len(nodes) > _MOST_SEQUENCE_NODES:
            return []
        for tensor in node.inputs:
            if tensor.is_constant or not tensor.name:
                continue
            if tensor.container_type is None or not tensor.inputs or tensor.inputs[0].domain:
                return []
            if tensor.inputs[0] not in nodes:
                nodes.append(tensor.inputs[0])
    return nodes[::-1]


def _copies_a_shared_weight(graph: Graph, node: Node, results: Sequence[Tensor]) -> bool:
    added = sum(_known_bytes(graph, it) for it in results)
    shared = (it for it in node.inputs if it.is_constant and graph.is_shared(it))
    return any(_SMALLEST_WEIGHT_BYTES <= _known_bytes(graph, it) <= added for it in shared)


def _freed_bytes(graph: Graph, nodes: Sequence[Node]) -> int:
    constants = {it for node in nodes for it in node.inputs if it.is_constant}
    return sum(_known_bytes(graph, it) for it in constants if not graph.is_shared(it))


def _known_bytes(graph: Graph, tensor: Tensor) -> int:
    sizes = (dim for dim in tensor.shape or () if isinstance(dim, int))
    return prod(sizes) * graph.dtype(tensor).itemsize
