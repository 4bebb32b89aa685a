"""The padding of a window, and of a Pad before it."""

from onnx_conformance.rewrite import Graph, Node, Refused

from .._shared.padding import pad_amounts

_SAME = ("SAME_UPPER", "SAME_LOWER")


def is_padded(graph: Graph, conv: Node) -> bool:
    if graph.argument(conv, "auto_pad") in _SAME:
        return any(taps != 1 for taps in graph.shape(conv.inputs[1])[2:])
    return any(graph.argument(conv, "pads", ()))


def joint_pads(graph: Graph, pad: Node, window: Node, rank: int, fill: float) -> list[int]:
    """The `pads` with which a convolution or pool that pads with `fill` does the Pad's work too."""
    if graph.argument(pad, "mode") != "constant":
        raise Refused("the Pad copies pixels")
    if graph.argument(pad, "constant_value", 0) not in (fill, [fill]):
        raise Refused(f"the Pad does not fill with {fill}")
    if graph.argument(window, "auto_pad") in _SAME:
        raise Refused("SAME padding depends on the size of the input")
    before, after = pad_amounts(graph, pad, rank)
    if any(before[:2] + after[:2]):
        raise Refused("the Pad changes the batch or the channels")
    added = before[2:] + after[2:]
    if min(added) < 0:
        raise Refused("the Pad crops")
    own = graph.argument(window, "pads", [0] * len(added))
    return [one + other for one, other in zip(added, own, strict=True)]
