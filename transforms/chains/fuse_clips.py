"""g(f(x)) = Clip(x, g(f(−∞)), g(f(∞))), where f and g are Clips, or a Clip and a Relu."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, transform

from ._bounds import Bounds, default_bounds, replace_with_clip


@transform(root=("Clip", "Relu"), presets=["simplify"])
def fuse_clips(graph: Graph, second: Node) -> Outcome:
    first = graph.producer(second.inputs[0], "Clip", "Relu")
    if first is None or "Clip" not in (first.op, second.op):
        return NO_MATCH

    bounds = _bounds_of(graph, first).then(_bounds_of(graph, second))
    return replace_with_clip(graph, second, first.inputs[0], bounds)


def _bounds_of(graph: Graph, node: Node) -> Bounds:
    if node.op == "Relu":
        return Bounds(low=0)
    default = default_bounds(graph.dtype(node.inputs[0]))
    low, high = graph.argument(node, "min", default.low), graph.argument(node, "max", default.high)
    if isinstance(low, list) or isinstance(high, list):
        raise Refused("a bound is not a scalar")
    return Bounds(low, high)
