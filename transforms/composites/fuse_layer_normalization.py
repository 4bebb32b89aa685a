"""d / √(mean(d²) + ε) · scale + bias = LayerNormalization(x, scale, bias), with d = x − mean(x)."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, transform

from ._formulas import fuse_or_keep
from ._normalization import first_reduced_axis, read_division, take_operand, take_scale


@transform(root=("Div", "Mul"), presets=["simplify"], priority=3, undoes_lowering=True)
def fuse_layer_normalization(graph: Graph, quotient: Node) -> Outcome:
    division = read_division(graph, quotient)
    centering = graph.producer(division.x, "Sub") if division else None
    mean = centering and graph.producer(centering.inputs[1], "ReduceMean")
    if division is None or centering is None or mean is None:
        return NO_MATCH
    x = centering.inputs[0]
    if mean.inputs[0] is not x:
        return Refused("the mean is that of another tensor")
    if first_reduced_axis(graph, mean) != division.axis:
        return Refused("the mean and the variance are over different axes")
    is_read_again = len(graph.readers(division.x)) > 2 or graph.is_output(division.x)
    if is_read_again or graph.is_shared(mean.outputs[0]):
        return Refused("the mean or the deviations are needed elsewhere")

    scaled, scale = take_scale(graph, quotient, division.shape)
    last, bias = take_operand(graph, scaled, "Add", division.shape)
    return fuse_or_keep(
        graph,
        [quotient, scaled, last],
        "LayerNormalization",
        [x, scale, bias],
        axis=division.axis,
        epsilon=division.epsilon,
    )
