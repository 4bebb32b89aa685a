"""Dropout(x) = x at inference, and in training with a ratio of 0."""

from onnx_conformance.rewrite import Graph, Node, Outcome, Refused, transform

_DEFAULT_RATIO = 0.5


@transform(root="Dropout", presets=["simplify"])
def eliminate_nop_dropout(graph: Graph, dropout: Node) -> Outcome:
    if dropout.output(1) is not None:
        return Refused("its mask is needed")
    is_training = graph.argument(dropout, "training_mode")
    if is_training and graph.argument(dropout, "ratio", _DEFAULT_RATIO) != 0:
        return Refused("in training, it drops elements")
    return graph.forward(dropout.outputs[0], dropout.inputs[0])
