"""Shape(x)[a:b] is a constant where those dimensions are static, else Shape<start=a, end=b>(x)."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, transform

from .._shared.reshaping import kept_indices, slice_cuts
from ._constants import fold, holds_sizes, is_static


@transform(root="Slice", presets=["simplify"], priority=1)
def fold_shape_slice(graph: Graph, cut: Node) -> Outcome:
    if not holds_sizes(cut.inputs[0]):
        return NO_MATCH
    bounds = slice_cuts(graph, cut).get(0, slice(0, None, 1))
    graph.assume_defaults(cut)
    if is_static(graph, cut.outputs[0]):
        return fold(graph, cut.outputs[0])

    shape = graph.producer(cut.inputs[0], "Shape")
    if shape is None or not graph.has("Shape", "start"):
        return Refused("a dimension that it keeps is not static")
    if graph.is_shared(shape.outputs[0]):
        return Refused("the whole shape is needed elsewhere")
    if bounds.step != 1:
        return Refused("Shape takes no step")
    axes = range(graph.rank(shape.inputs[0]))
    read = axes[graph.argument(shape, "start") : graph.argument(shape, "end")]
    kept = kept_indices(bounds, len(read))
    start, end = read.start + kept.start, read.start + kept.stop
    return graph.replace(cut, "Shape", shape.inputs, start=start, end=end)
