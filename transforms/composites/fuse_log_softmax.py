"""Log(Softmax(x)) = LogSoftmax(x)."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, transform


@transform(root="Log", presets=["simplify"])
def fuse_log_softmax(graph: Graph, log: Node) -> Outcome:
    softmax = graph.producer(log.inputs[0], "Softmax")
    if softmax is None:
        return NO_MATCH
    if graph.is_shared(softmax.outputs[0]):
        return Refused("the probabilities are needed elsewhere")

    # In every opset, both operators give `axis` the same default and the same meaning.
    return graph.replace(log, "LogSoftmax", softmax.inputs, **softmax.attrs)
