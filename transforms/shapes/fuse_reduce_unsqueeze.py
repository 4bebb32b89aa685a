"""Unsqueeze(Reduce<keepdims=0>(x, axes), axes) = Reduce<keepdims=1>(x, axes)."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, transform

from .._shared.reshaping import from_the_front, reduced_axes

_SEARCHES = ("ArgMax", "ArgMin")
_REDUCTIONS = (
    *("ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean"),
    *("ReduceMin", "ReduceProd", "ReduceSum", "ReduceSumSquare"),
)


@transform(root="Unsqueeze", presets=["simplify"], priority=1)
def fuse_reduce_unsqueeze(graph: Graph, unsqueeze: Node) -> Outcome:
    reduction = graph.producer(unsqueeze.inputs[0], *_REDUCTIONS, *_SEARCHES)
    if reduction is None:
        return NO_MATCH
    if graph.argument(reduction, "keepdims"):
        return Refused("the reduction keeps its axes already")
    if graph.is_shared(reduction.outputs[0]):
        return Refused("the reduced tensor is needed elsewhere")
    if reduction.op in _SEARCHES:
        removed = from_the_front(graph, [graph.argument(reduction, "axis")], reduction.inputs[0])
    else:
        removed = reduced_axes(graph, reduction)
    added = from_the_front(graph, graph.argument(unsqueeze, "axes"), unsqueeze.outputs[0])
    if sorted(removed) != sorted(added):
        return Refused("Unsqueeze does not put back the axes that were reduced")

    attributes = reduction.attrs | {"keepdims": 1}
    return graph.replace(unsqueeze, reduction.op, reduction.inputs, **attributes)
