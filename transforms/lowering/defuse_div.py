"""a / b = a · Reciprocal(b), for floats. A constant b is inverted at once."""

import numpy as np

from onnx_conformance.rewrite import Graph, Node, Outcome, Refused

from .._shared.affine import narrow, wide
from .._shared.rounding import is_exact, require_no_step_after
from ._lowering import lowering


@lowering(root="Div")
def defuse_div(graph: Graph, div: Node) -> Outcome:
    a, b = div.inputs
    if graph.dtype(b) not in (np.float16, np.float32, np.float64):
        return Refused("only a float has a reciprocal")
    if graph.dtype(b) == np.float16 and not b.is_constant:
        return Refused("in float16 a reciprocal can overflow where the quotient does not")
    if not (b.is_constant and is_exact(wide(graph, b))):
        require_no_step_after(graph, div.outputs[0])

    if b.is_constant:
        return graph.replace(div, "Mul", [a, narrow(1 / wide(graph, b), graph.dtype(b))])
    return graph.replace(div, "Mul", [a, graph.emit("Reciprocal", [b])])
