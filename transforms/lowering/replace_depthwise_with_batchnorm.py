"""Conv(x, W, b) = BatchNormalization(x) with scale W and B = b, for a depthwise 1×1 kernel."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused

from .._shared.affine import wide
from ._lowering import emit_batchnorm, lowering


@lowering(root="Conv", priority=1)
def replace_depthwise_with_batchnorm(graph: Graph, conv: Node) -> Outcome:
    x, weight, bias = conv.inputs[0], conv.inputs[1], conv.input(2)
    filters, *each_filter = graph.static_shape(weight)
    if any(size != 1 for size in each_filter):
        return NO_MATCH
    if filters != graph.argument(conv, "group"):
        return Refused("each channel feeds several filters")
    if any(stride != 1 for stride in graph.argument(conv, "strides", ())):
        return Refused("the strides skip elements")
    if any(graph.argument(conv, "pads", ())):
        return Refused("the padding enlarges the map")

    scale, shift = wide(graph, weight).ravel(), None if bias is None else wide(graph, bias)
    return graph.forward(conv.outputs[0], emit_batchnorm(graph, x, filters, scale, shift))
