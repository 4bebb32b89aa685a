"""Squeeze(x) or Unsqueeze(x) = Reshape(x, the shape of the result)."""

from onnx_conformance.rewrite import Dim, Graph, Node, Outcome

from .._shared.reshaping import emit_reshape, squeezed_axes
from ._lowering import lowering


@lowering(root=("Squeeze", "Unsqueeze"))
def replace_squeeze_with_reshape(graph: Graph, node: Node) -> Outcome:
    shape = _squeezed(graph, node) if node.op == "Squeeze" else _unsqueezed(graph, node)
    return graph.forward(node.outputs[0], emit_reshape(graph, node.inputs[0], shape))


def _squeezed(graph: Graph, squeeze: Node) -> list[Dim]:
    axes = squeezed_axes(graph, squeeze)
    return [dim for axis, dim in enumerate(graph.shape(squeeze.inputs[0])) if axis not in axes]


def _unsqueezed(graph: Graph, unsqueeze: Node) -> list[Dim]:
    shape, axes = list(graph.shape(unsqueeze.inputs[0])), graph.argument(unsqueeze, "axes")
    rank = len(shape) + len(axes)
    for axis in sorted(axis % rank for axis in axes):
        shape.insert(axis, 1)
    return shape
