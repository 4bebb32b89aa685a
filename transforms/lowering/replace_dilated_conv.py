"""Conv(x, W, dilations d) = Conv(x, W with d − 1 zeros between its taps)."""

from math import prod

import numpy as np

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused

from ._lowering import MOST_ADDED_BYTES, lowering


@lowering(root="Conv")
def replace_dilated_conv(graph: Graph, conv: Node) -> Outcome:
    dilations = graph.argument(conv, "dilations", ())
    if all(dilation == 1 for dilation in dilations):
        return NO_MATCH
    weight = graph.values(conv.inputs[1])
    steps = (1, 1, *dilations)
    shape = [(size - 1) * step + 1 for size, step in zip(weight.shape, steps, strict=True)]
    if (prod(shape) - weight.size) * weight.itemsize > MOST_ADDED_BYTES:
        return Refused("the zeros would blow up the file")

    dense = np.zeros(shape, weight.dtype)
    dense[tuple(slice(None, None, step) for step in steps)] = weight
    attributes = conv.attrs | {"dilations": None, "kernel_shape": shape[2:]}
    return graph.replace(conv, "Conv", [conv.inputs[0], dense, conv.input(2)], **attributes)
