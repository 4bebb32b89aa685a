"""(x·W + b)·s + t = x·(W·s) + (b·s + t), and (x·s + t)·W + b = x·(s·W) + (t·W + b).

s and t come from a Mul, Div, Add or Sub with a constant, after or before a Gemm or a MatMul.
"""

from dataclasses import replace

import numpy as np

from onnx_conformance.rewrite import (
    NO_MATCH,
    Array,
    Graph,
    Node,
    Outcome,
    Refused,
    Tensor,
    transform,
)

from .._shared.affine import ARITHMETIC, Affine, arithmetic_as_affine, variable_operand
from .._shared.broadcasting import along_axis, fits_into
from .._shared.rounding import require_small_offset
from ._linear import followed_by, read_linear, replace_with_linear

PRODUCTS = ("Gemm", "MatMul")


@transform(root=(*ARITHMETIC, *PRODUCTS), presets=["simplify"])
def fuse_gemm_mul_add(graph: Graph, node: Node) -> Outcome:
    return _fold_before(graph, node) if node.op in PRODUCTS else _fold_after(graph, node)


def _fold_after(graph: Graph, arithmetic: Node) -> Outcome:
    result = variable_operand(arithmetic)
    product = result and graph.producer(result, *PRODUCTS)
    if product is None:
        return NO_MATCH
    affine = _foldable(graph, arithmetic, between=product.outputs[0])
    linear = read_linear(graph, product)
    if affine.scale is not None:
        affine = replace(affine, scale=_per_feature(graph, affine.scale, affine.x, axis=-1))

    return replace_with_linear(graph, arithmetic, followed_by(graph, linear, affine))


def _fold_before(graph: Graph, product: Node) -> Outcome:
    arithmetic = graph.producer(product.inputs[0], *ARITHMETIC)
    if arithmetic is None or variable_operand(arithmetic) is None:
        return NO_MATCH
    affine = _foldable(graph, arithmetic, between=product.inputs[0])
    require_small_offset(graph, affine)
    linear = replace(read_linear(graph, product), x=affine.x)
    axis = 0 if linear.transposes_x else -1

    if affine.shift is not None:
        shift = _per_feature(graph, affine.shift, affine.x, axis) * np.ones(len(linear.weight))
        linear = linear.shifted(shift @ linear.weight)
    if affine.scale is not None:
        scale = _per_feature(graph, affine.scale, affine.x, axis)
        linear = replace(linear, weight=scale[:, None] * linear.weight)
    return replace_with_linear(graph, product, linear)


def _foldable(graph: Graph, arithmetic: Node, between: Tensor) -> Affine:
    if graph.is_shared(between):
        raise Refused("the tensor between the two nodes is needed elsewhere")
    affine = arithmetic_as_affine(graph, arithmetic)
    if not fits_into(affine.shape, graph.shape(affine.x)):
        raise Refused("the constant may widen the tensor or raise its rank")
    return affine


def _per_feature(graph: Graph, constant: Array, tensor: Tensor, axis: int) -> Array:
    vector = along_axis(constant, axis, graph.rank(tensor))
    if vector is None:
        raise Refused("the constant differs from row to row, and the weights serve every row")
    return vector
