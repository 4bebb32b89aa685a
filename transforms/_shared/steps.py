"""Finds the tensors whose last digits decide which side of a step or a pole a value falls on."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from onnx_conformance.protos.walk import all_nodes
from onnx_conformance.rewrite import Graph, Node, Tensor

_STEPS = (
    *("Floor", "Ceil", "Round", "Sign", "Mod", "Shrink", "ThresholdedRelu", "QuantizeLinear"),
    *("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "NonZero", "Unique"),
    *("Range", "OneHot"),
)
_CASTS = ("Cast", "CastLike")
_WITH_AN_EDGE = ("Log", "Sqrt", "Reciprocal", "Acos", "Acosh", "Asin", "Atanh")
# Their results are rounded in a way that no model can count on, or do not depend on the values.
_BLURRING = (
    *("Conv", "ConvTranspose", "Einsum", "Gemm", "MatMul", "Attention", "GRU", "LSTM", "RNN"),
    *("GroupNormalization", "InstanceNormalization", "LayerNormalization", "RMSNormalization"),
    *("Erf", "Exp", "Gelu", "LogSoftmax", "Sigmoid", "Softmax", "Softplus", "Tanh"),
    *("Shape", "Size", "DynamicQuantizeLinear"),
)
# A mean of squares is not near the edge of its Sqrt just because one term is.
_AVERAGING = ("ReduceMean", "ReduceSum", "ReduceSumSquare", "ReduceL1", "ReduceL2")


def feeds_a_step(graph: Graph, tensor: Tensor) -> bool:
    if __name__ not in graph.memo:
        nodes = [node for scope in graph.main.with_nested() for node in scope.ordered()]
        inside = {node.op_type for function in graph.functions for node in all_nodes(function)}
        hides_steps = not inside.isdisjoint((*_STEPS, *_CASTS, *_WITH_AN_EDGE))
        stepping = [it for it in nodes if _is_step(it) or (it.domain and hides_steps)]
        steps = _upstream([it for node in stepping for it in node.inputs], _BLURRING)
        edges = _upstream(
            [it for node in nodes for it in _at_an_edge(node)], _BLURRING + _AVERAGING
        )
        graph.memo[__name__] = steps | edges
    return tensor in graph.memo[__name__]


def _is_step(node: Node) -> bool:
    if node.op in _CASTS:
        dtype = node.outputs[0].dtype
        return dtype is None or dtype.kind != "f"
    return node.op in _STEPS


def _at_an_edge(node: Node) -> Sequence[Tensor]:
    """The operands for which the node has a pole, or is not defined everywhere."""
    if node.op == "Pow":
        base, exponent = node.inputs
        is_polynomial = (
            exponent.is_constant and (np.abs(exponent.values) // 1 == exponent.values).all()
        )
        return [] if is_polynomial else [base]
    if node.op == "Div":
        return node.inputs[1:]
    return node.inputs if node.op in _WITH_AN_EDGE else []


def _upstream(pending: list[Tensor], stops: Collection[str]) -> set[Tensor]:
    """These tensors, and the floats that flow into them."""
    found: set[Tensor] = set()
    while pending:
        tensor = pending.pop()
        if tensor not in found and (tensor.dtype is None or tensor.dtype.kind not in "biu"):
            found.add(tensor)
            pending.extend(_sources(tensor, stops))
    return found


def _sources(tensor: Tensor, stops: Collection[str]) -> Iterator[Tensor]:
    nodes = [tensor.scope.owner] if tensor.is_input and tensor.scope.owner else tensor.inputs
    for node in nodes:
        if node.op not in stops:
            yield from node.inputs
            yield from (result for body in node.bodies for result in body.outputs)
