"""A Constant node becomes an initializer of the same name."""

import numpy as np

from onnx_conformance.rewrite import Graph, Node, Outcome, Refused, transform


@transform(root="Constant", presets=["simplify"])
def extract_constants(graph: Graph, constant: Node) -> Outcome:
    result = constant.outputs[0]
    if "sparse_value" in constant.attrs:
        return Refused("a sparse tensor would grow as a dense one")
    if "value_string" in constant.attrs:
        return graph.forward(result, np.array(constant.attrs["value_string"], object))
    if "value_strings" in constant.attrs:
        texts = [it.decode() for it in constant.attrs["value_strings"]]
        return graph.forward(result, np.array(texts, object))

    return graph.forward(result, graph.values(result))
