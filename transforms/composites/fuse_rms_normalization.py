"""x / √(mean(x²) + ε) · scale = RMSNormalization(x, scale)."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, transform

from ._formulas import fuse_or_keep
from ._normalization import read_division, take_scale


@transform(root=("Div", "Mul"), presets=["simplify"], priority=2, undoes_lowering=True)
def fuse_rms_normalization(graph: Graph, quotient: Node) -> Outcome:
    division = read_division(graph, quotient)
    if division is None:
        return NO_MATCH

    last, scale = take_scale(graph, quotient, division.shape)
    return fuse_or_keep(
        graph,
        [quotient, last],
        "RMSNormalization",
        [division.x, scale],
        axis=division.axis,
        epsilon=division.epsilon,
    )
