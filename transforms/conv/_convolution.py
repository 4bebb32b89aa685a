"""A Conv or ConvTranspose whose weights take in the per-channel step after or before it."""

import numpy as np

from onnx_conformance.rewrite import NO_MATCH, Array, Graph, Node, Outcome, Refused, Tensor

from .._shared.affine import narrow, wide
from .._shared.channels import data_of, per_channel, spread
from .._shared.rounding import (
    added,
    require_no_step_after,
    require_small_bias,
    require_small_offset,
)
from ._padding import is_padded


def fold_step_after(graph: Graph, step: Node, op: str) -> Outcome:
    """step(op(x, W, b)) as one node."""
    between = data_of(step)
    conv = between and graph.producer(between, op)
    if conv is None:
        return NO_MATCH
    if graph.is_shared(conv.outputs[0]):
        return Refused("the convolution's result is needed elsewhere")
    filters = _count_filters(graph, conv)
    spatial = ("?",) * (graph.rank(conv.inputs[1]) - 2)
    affine = per_channel(graph, step, ("?", filters, *spatial))
    require_small_offset(graph, affine)

    weight, bias = None, read_bias(graph, conv)
    if affine.scale is not None:
        original = wide(graph, conv.inputs[1])
        require_small_bias(graph, affine.x, original, bias)
        weight = _scale_filters(graph, conv, original, spread(affine.scale, filters))
        bias = None if bias is None else bias * affine.scale
    if affine.shift is not None:
        bias = added(bias, spread(affine.shift, filters), graph.dtype(conv.inputs[1]))
    return replace_with_convolution(graph, step, conv, conv.inputs[0], weight, bias)


def fold_step_before(graph: Graph, conv: Node, ops: tuple[str, ...]) -> Outcome:
    """Conv(step(x), W, b) as one node, where the step is one of `ops`."""
    step = graph.producer(conv.inputs[0], *ops)
    x = step and data_of(step)
    if step is None or x is None:
        return NO_MATCH
    if graph.is_shared(conv.inputs[0]):
        return Refused("the convolution's input is needed elsewhere")
    affine = per_channel(graph, step, graph.shape(x))
    if affine.shift is not None and is_padded(graph, conv):
        return Refused("the padding would be shifted too")
    require_small_offset(graph, affine)

    original, group = wide(graph, conv.inputs[1]), graph.argument(conv, "group")
    weight, bias = None, read_bias(graph, conv)
    if affine.shift is not None:
        bias = plus(bias, response_to(affine.shift, original, group))
    if affine.scale is not None:
        weight = _scale_inputs(original, group, affine.scale)
    return replace_with_convolution(graph, conv, conv, x, weight, bias)


def replace_with_convolution(
    graph: Graph,
    root: Node,
    conv: Node,
    x: Tensor,
    weight: Array | None,
    bias: Array | None,
    **changes: int,
) -> Outcome:
    """A node like `conv` computes the root's result. Without `weight` it keeps its own."""
    require_no_step_after(graph, root.outputs[0])
    dtype = graph.dtype(conv.inputs[1])
    new_weight = conv.inputs[1] if weight is None else narrow(weight, dtype)
    new_bias = None if bias is None else narrow(bias, dtype)
    return graph.replace(root, conv.op, [x, new_weight, new_bias], **conv.attrs | changes)


def read_bias(graph: Graph, conv: Node) -> Array | None:
    bias = conv.input(2)
    return None if bias is None else wide(graph, bias)


def plus(bias: Array | None, shift: Array) -> Array:
    return shift if bias is None else bias + shift


def response_to(levels: Array, weight: Array, group: int) -> Array:
    """What each filter of a Conv makes of an input whose channels are flat at these levels."""
    summed: Array = _scale_inputs(weight, group, levels).sum(axis=tuple(range(1, weight.ndim)))
    return summed


def _count_filters(graph: Graph, conv: Node) -> int:
    first, second, *_ = graph.static_shape(conv.inputs[1])
    return first if conv.op == "Conv" else second * int(graph.argument(conv, "group"))


def _scale_filters(graph: Graph, conv: Node, weight: Array, scale: Array) -> Array:
    if conv.op == "ConvTranspose":
        # Its weight is a Conv's with inputs and outputs swapped.
        return _scale_inputs(weight, graph.argument(conv, "group"), scale)
    return weight * scale.reshape(-1, *[1] * (weight.ndim - 1))


def _scale_inputs(weight: Array, group: int, scale: Array) -> Array:
    """A Conv's weight, each element times the scale of the input channel that it reads."""
    filters, width, *kernel = weight.shape
    by_group = spread(scale, group * width).reshape(group, width, *[1] * len(kernel))
    scaled: Array = weight * np.repeat(by_group, filters // group, axis=0)
    return scaled
