"""(x·s + t)·u + v = BatchNormalization(x), with scale s·u, B = t·u + v, mean 0, var 1 and ε = 0.

Each of the two steps is a BatchNormalization, or arithmetic with a constant for each channel.
"""

import numpy as np

from onnx_conformance.rewrite import NO_MATCH, Array, Graph, Node, Outcome, Refused, transform

from .._shared.affine import Affine, narrow
from .._shared.channels import NORMALIZATION, SCALES, SHIFTS, data_of, per_channel, spread
from .._shared.rounding import added, require_no_step_after, require_small_offset

STEPS = (*SCALES, *SHIFTS, NORMALIZATION)
_IN_ACTIVATIONS = ("Clip", "Erf", "Max", "Min", "Mul", "Tanh")


# Last, since any other fusion of these nodes leaves no node at all.
@transform(root=STEPS, presets=["simplify"], priority=-1)
def fuse_batchnorm_mul_add(graph: Graph, second: Node) -> Outcome:
    between = data_of(second)
    first = between and graph.producer(between, *STEPS)
    x = first and data_of(first)
    if first is None or x is None or _are_alike(first, second):
        return NO_MATCH
    if graph.is_shared(first.outputs[0]):
        return Refused("the tensor between the two nodes is needed elsewhere")
    shape, dtype = graph.shape(x), graph.dtype(x)
    channels = shape[1] if len(shape) > 1 else None
    if not isinstance(channels, int):
        return Refused("BatchNormalization needs a known number of channels")
    scale, shift = _composed(graph, *(per_channel(graph, it, shape) for it in (first, second)))
    readers = {reader.op for reader in graph.readers(second.outputs[0])}
    if scale.size == shift.size == 1 and readers and readers <= set(_IN_ACTIVATIONS):
        return Refused("the scalars may belong to an activation that can be fused whole")
    if len(shape) == 2 and readers & {"Gemm", "MatMul"} and first.op != NORMALIZATION:
        return Refused("the product that follows can take in both steps")
    if NORMALIZATION not in (first.op, second.op):
        require_small_offset(graph, Affine(x, shift=shift))
    require_no_step_after(graph, second.outputs[0])

    parameters = (scale, shift, np.zeros(1), np.ones(1))
    constants = [narrow(spread(vector, channels), dtype) for vector in parameters]
    return graph.replace(second, NORMALIZATION, [x, *constants], epsilon=0.0)


def _are_alike(first: Node, second: Node) -> bool:
    """Two scales or two shifts make one Mul or one Add, which is cheaper."""
    return any(first.op in kind and second.op in kind for kind in (SCALES, SHIFTS))


def _composed(graph: Graph, *steps: Affine) -> tuple[Array, Array]:
    scale, shift = np.ones(1), np.zeros(1)
    for step in steps:
        require_small_offset(graph, step)
        if step.scale is not None:
            scale, shift = scale * step.scale, shift * step.scale
        if step.shift is not None:
            shift = added(shift, step.shift, graph.dtype(step.x))
    return scale, shift
