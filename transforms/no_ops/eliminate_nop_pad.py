"""Pad(x, pads = 0) = x, in every mode."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, transform


@transform(root="Pad", presets=["simplify"])
def eliminate_nop_pad(graph: Graph, pad: Node) -> Outcome:
    if any(graph.argument(pad, "pads")):
        return NO_MATCH
    return graph.forward(pad.outputs[0], pad.inputs[0])
