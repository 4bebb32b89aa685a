"""What a Pad adds, however its opset spells it."""

from onnx_conformance.rewrite import Graph, Node, Refused


def pad_amounts(graph: Graph, pad: Node, rank: int) -> tuple[list[int], list[int]]:
    """How much goes before, and after, each axis."""
    pads, axes = graph.argument(pad, "pads"), graph.argument(pad, "axes", range(rank))
    before, after = [0] * rank, [0] * rank
    try:
        for index, axis in enumerate(axes):
            before[axis], after[axis] = pads[index], pads[index + len(axes)]
    except IndexError:
        raise Refused("the pads do not fit the tensor's axes") from None
    return before, after
