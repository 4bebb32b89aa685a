"""(x·A + a)·B + b = x·(A·B) + (a·B + b), unless the product A·B costs more than its factors."""

from dataclasses import replace

import numpy as np

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, transform

from .._shared.rounding import require_small_bias
from ._linear import read_linear, replace_with_linear


@transform(root="Gemm", presets=["simplify"])
def fuse_gemm_gemm(graph: Graph, second: Node) -> Outcome:
    first = graph.producer(second.inputs[0], "Gemm")
    if first is None:
        return NO_MATCH
    if graph.is_shared(first.outputs[0]):
        return Refused("the first Gemm's result is needed elsewhere")
    inner, outer = read_linear(graph, first), read_linear(graph, second)
    if outer.transposes_x:
        return Refused("the second Gemm transposes the first one's result")
    (inputs, hidden), outputs = inner.weight.shape, outer.weight.shape[1]
    if inputs * outputs > hidden * (inputs + outputs):
        return Refused("the product of the weights is larger than both together")
    require_small_bias(graph, first.outputs[0], inner.weight, inner.bias)

    fused = replace(inner, weight=inner.weight @ outer.weight, bias=outer.bias)
    if inner.bias is not None:
        fused = fused.shifted((inner.bias * np.ones(hidden)) @ outer.weight)
    return replace_with_linear(graph, second, fused)
