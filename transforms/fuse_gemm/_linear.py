"""A Gemm or a MatMul with constant weights, as x · weight + bias."""

from dataclasses import dataclass, replace

import numpy as np

from onnx_conformance.rewrite import Array, Graph, Node, Outcome, Refused, Tensor

from .._shared.affine import Affine, narrow, wide
from .._shared.rounding import (
    added,
    require_no_step_after,
    require_small_bias,
    require_small_offset,
)


@dataclass(frozen=True)
class Linear:
    x: Tensor
    weight: Array
    """Inputs by outputs, with alpha and transB applied."""
    bias: Array | None
    """With beta applied."""
    transposes_x: bool
    is_gemm: bool

    def shifted(self, shift: Array) -> "Linear":
        return replace(self, bias=shift if self.bias is None else self.bias + shift)


def read_linear(graph: Graph, node: Node) -> Linear:
    x, weight = node.inputs[0], wide(graph, node.inputs[1])
    if weight.ndim != 2:
        raise Refused("the weight is not a matrix")
    if node.op == "MatMul":
        return Linear(x, weight, None, transposes_x=False, is_gemm=False)
    if graph.argument(node, "transB"):
        weight = weight.T
    weight = weight * graph.argument(node, "alpha")
    addend = node.input(2)
    bias = None if addend is None else wide(graph, addend) * graph.argument(node, "beta")
    return Linear(x, weight, bias, bool(graph.argument(node, "transA")), is_gemm=True)


def followed_by(graph: Graph, linear: Linear, step: Affine) -> Linear:
    """The step's scale has an element for each output column, or one."""
    require_small_offset(graph, step)
    weight, bias = linear.weight, linear.bias
    if step.scale is not None:
        require_small_bias(graph, step.x, weight, bias)
        weight, bias = weight * step.scale, None if bias is None else bias * step.scale
    if step.shift is not None:
        bias = added(bias, step.shift, graph.dtype(step.x))
    return replace(linear, weight=weight, bias=bias)


def replace_with_linear(graph: Graph, root: Node, linear: Linear) -> Outcome:
    require_no_step_after(graph, root.outputs[0])
    dtype = graph.dtype(root.outputs[0])
    weight = narrow(linear.weight, dtype)
    if linear.bias is None and not linear.is_gemm:
        return graph.replace(root, "MatMul", [linear.x, weight])
    if not linear.is_gemm and graph.rank(linear.x) != 2:
        return Refused("a bias needs a Gemm, which takes only matrices")
    bias = None if linear.bias is None else narrow(np.asarray(linear.bias), dtype)
    return graph.replace(root, "Gemm", [linear.x, weight, bias], transA=linear.transposes_x or None)
