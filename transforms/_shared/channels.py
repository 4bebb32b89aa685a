"""Nodes that scale and shift each channel: constant arithmetic and BatchNormalization."""

import numpy as np

from onnx_conformance.rewrite import Array, Graph, Node, Refused, Shape, Tensor

from .affine import Affine, arithmetic_as_affine, batchnorm_as_affine, variable_operand
from .broadcasting import along_axis, fits_into

SHIFTS = ("Add", "Sub")
SCALES = ("Mul", "Div")
NORMALIZATION = "BatchNormalization"


def data_of(step: Node) -> Tensor | None:
    """The tensor that the step works on."""
    return step.inputs[0] if step.op == NORMALIZATION else variable_operand(step)


def per_channel(graph: Graph, step: Node, shape: Shape) -> Affine:
    """The step on a tensor of that shape, with vectors that have an element a channel, or one."""
    if step.op == NORMALIZATION:
        return Affine(step.inputs[0], *batchnorm_as_affine(graph, step))
    affine = arithmetic_as_affine(graph, step)
    if not fits_into(affine.shape, shape):
        raise Refused("the constant may widen the tensor or raise its rank")
    scale, shift = (
        None if constant is None else _along_channels(constant, len(shape))
        for constant in (affine.scale, affine.shift)
    )
    return Affine(affine.x, scale, shift)


def spread(vector: Array, channels: int) -> Array:
    return np.broadcast_to(vector, channels)


def _along_channels(constant: Array, rank: int) -> Array:
    vector = along_axis(constant, 1, rank)
    if vector is None:
        raise Refused("the constant varies along another axis than the channels")
    return vector
