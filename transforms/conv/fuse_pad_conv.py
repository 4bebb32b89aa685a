"""Conv(Pad(x, p), pads=q) = Conv(x, pads=p + q), where the Pad adds zeros to the spatial axes."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, transform

from ._padding import joint_pads


@transform(root="Conv", presets=["simplify"])
def fuse_pad_conv(graph: Graph, conv: Node) -> Outcome:
    pad = graph.producer(conv.inputs[0], "Pad")
    if pad is None:
        return NO_MATCH
    pads = joint_pads(graph, pad, conv, graph.rank(conv.inputs[1]), fill=0)

    attributes = conv.attrs | {"pads": pads, "auto_pad": None}
    return graph.replace(conv, "Conv", [pad.inputs[0], *conv.inputs[1:]], **attributes)
