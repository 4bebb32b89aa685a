"""Nodes that compute x · scale + shift with constants, read in float64."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from onnx_conformance.rewrite import Array, Graph, Node, Refused, Tensor

ARITHMETIC = ("Add", "Sub", "Mul", "Div")


@dataclass(frozen=True)
class Affine:
    x: Tensor
    scale: Array | None = None
    shift: Array | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape with which the constants broadcast against `x`."""
        return np.broadcast_shapes(*(it.shape for it in (self.scale, self.shift) if it is not None))


def variable_operand(node: Node) -> Tensor | None:
    """The operand of a binary node that is not constant, where exactly one is."""
    left, right = node.inputs
    if left.is_constant == right.is_constant:
        return None
    return right if left.is_constant else left


def arithmetic_as_affine(graph: Graph, node: Node) -> Affine:
    """Add, Sub, Mul or Div with one constant operand."""
    x = variable_operand(node)
    if x is None:
        raise Refused(f"the {node.op} needs exactly one constant operand")
    constant_is_first = x is node.inputs[1]
    constant = wide(graph, node.inputs[0 if constant_is_first else 1])
    if node.op == "Add":
        return Affine(x, shift=constant)
    if node.op == "Mul":
        return Affine(x, scale=constant)
    if node.op == "Sub":
        if constant_is_first:
            return Affine(x, np.array(-1.0), constant)
        return Affine(x, shift=np.asarray(-constant))
    if constant_is_first:
        raise Refused("a constant divided by x is not linear in x")
    return Affine(x, scale=np.asarray(1 / constant))


def batchnorm_as_affine(graph: Graph, node: Node) -> tuple[Array, Array]:
    """A scale and a shift for each channel."""
    # Before opset 14 the extra outputs alone switch training on.
    if graph.argument(node, "training_mode") or len(node.outputs) > 1:
        raise Refused("in training, BatchNormalization uses the batch's own statistics")
    if graph.argument(node, "spatial") == 0:
        raise Refused("its statistics are not per channel")
    gain, offset, mean, variance = (wide(graph, tensor) for tensor in node.inputs[1:])
    scale = gain / np.sqrt(variance + graph.argument(node, "epsilon"))
    return scale, offset - mean * scale


def wide(graph: Graph, tensor: Tensor) -> Array:
    """A float constant in float64, so that folding rounds only once."""
    if graph.dtype(tensor) not in (np.float16, np.float32, np.float64):
        raise Refused(f"the algebra holds for floats, and {tensor.name} is {tensor.dtype}")
    return graph.values(tensor).astype(np.float64)


def narrow(values: Array, dtype: np.dtype[Any]) -> Array:
    """Folded values in the model's own type."""
    rounded = np.asarray(values).astype(dtype)
    if not np.isfinite(rounded).all():
        raise Refused(f"a folded constant is not finite in {dtype}")
    if _underflows(np.abs(values), float(np.finfo(dtype).tiny)):
        raise Refused(f"a folded constant is too small for {dtype}")
    return rounded


def _underflows(sizes: Array, tiny: float) -> bool:
    """Whether a whole filter, channel or tap is subnormal. Trained weights hold stray ones."""
    axes = range(sizes.ndim)
    others = [tuple(it for it in axes if it != axis) for axis in axes] or [()]
    peaks = (sizes.max(axis=it, initial=0) for it in others)
    return any(((peak > 0) & (peak < tiny)).any() for peak in peaks)
