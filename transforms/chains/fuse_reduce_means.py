"""ReduceMean(ReduceMean(x, p), q) = ReduceMean(x, p and q), with q counted on the axes of x."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, transform

from .._shared.reshaping import reduced_axes
from .._shared.rounding import require_no_step_after


@transform(root="ReduceMean", presets=["simplify"])
def fuse_reduce_means(graph: Graph, second: Node) -> Outcome:
    first = graph.producer(second.inputs[0], "ReduceMean")
    if first is None:
        return NO_MATCH
    if graph.is_shared(first.outputs[0]):
        return Refused("the first mean is needed elsewhere")
    x = first.inputs[0]
    if graph.dtype(x).kind != "f":
        return Refused("each mean of integers rounds")
    reduced: set[int] = set()
    remaining = list(range(graph.rank(x)))
    for node in (first, second):
        axes = {remaining[axis] for axis in reduced_axes(graph, node)}
        reduced |= axes
        if not graph.argument(node, "keepdims"):
            remaining = [axis for axis in remaining if axis not in axes]
    kept = reduced.intersection(remaining)
    if kept and kept != reduced:
        return Refused("one mean keeps its axes, and the other drops them")
    require_no_step_after(graph, second.outputs[0])

    if not reduced:
        return graph.forward(second.outputs[0], x)
    return graph.replace(second, "ReduceMean", [x], axes=sorted(reduced), keepdims=bool(kept))
