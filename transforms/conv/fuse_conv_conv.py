"""Conv(Conv(x, U, a), V, b) = Conv(x, V·U, V·a + b), where V is 1×1 and V·U costs no more."""

from math import gcd, prod

import numpy as np

from onnx_conformance.rewrite import NO_MATCH, Array, Graph, Node, Outcome, Refused, transform

from .._shared.affine import wide
from .._shared.rounding import require_small_bias
from ._convolution import plus, read_bias, replace_with_convolution, response_to
from ._padding import is_padded


@transform(root="Conv", presets=["simplify"])
def fuse_conv_conv(graph: Graph, second: Node) -> Outcome:
    first = graph.producer(second.inputs[0], "Conv")
    if first is None:
        return NO_MATCH
    if graph.is_shared(first.outputs[0]):
        return Refused("the first Conv's result is needed elsewhere")
    inner_shape, outer_shape = (graph.static_shape(it.inputs[1]) for it in (first, second))
    if any(taps != 1 for taps in outer_shape[2:]):
        return Refused("the second kernel is not 1×1")
    if any(stride != 1 for stride in graph.argument(second, "strides", ())):
        return Refused("the second Conv skips pixels")
    if is_padded(graph, second):
        return Refused("the second Conv adds pixels")
    inner_groups, outer_groups = (graph.argument(it, "group") for it in (first, second))
    group = gcd(inner_groups, outer_groups)
    shape = (outer_shape[0], inner_shape[1] * inner_groups // group, *inner_shape[2:])
    if prod(shape) > prod(inner_shape) + prod(outer_shape):
        return Refused("the product of the weights is larger than both together")

    inner, outer = wide(graph, first.inputs[1]), wide(graph, second.inputs[1])
    weight = _matrices(outer, outer_groups, group) @ _matrices(inner, inner_groups, group)
    inner_bias, bias = read_bias(graph, first), read_bias(graph, second)
    require_small_bias(graph, first.outputs[0], inner, inner_bias)
    if inner_bias is not None:
        bias = plus(bias, response_to(inner_bias, outer, outer_groups))
    x = first.inputs[0]
    return replace_with_convolution(
        graph, second, first, x, weight.reshape(shape), bias, group=group
    )


def _matrices(weight: Array, groups: int, count: int) -> Array:
    """The weight as `count` block-diagonal matrices of filters by inputs, a block a group."""
    blocks, rows, columns = groups // count, len(weight) // groups, prod(weight.shape[1:])
    stacked = weight.reshape(count, blocks, rows, 1, columns)
    diagonal: Array = stacked * np.eye(blocks).reshape(blocks, 1, blocks, 1)
    return diagonal.reshape(count, blocks * rows, blocks * columns)
