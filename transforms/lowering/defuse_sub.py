"""a − b = a + BatchNormalization(b, scale −1), for floats. A constant b is negated at once."""

import numpy as np

from onnx_conformance.rewrite import Graph, Node, Outcome, Refused

from ._lowering import count_channels, emit_batchnorm, lowering


@lowering(root="Sub")
def defuse_sub(graph: Graph, sub: Node) -> Outcome:
    a, b = sub.inputs
    if graph.dtype(b) not in (np.float16, np.float32, np.float64):
        return Refused("BatchNormalization takes only floats")

    if b.is_constant:
        return graph.replace(sub, "Add", [a, np.asarray(-graph.values(b))])
    negated = emit_batchnorm(graph, b, count_channels(graph, b), np.array(-1.0), None)
    return graph.replace(sub, "Add", [a, negated])
