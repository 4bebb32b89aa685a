"""Shape(a) = Shape(b), and likewise their parts, where the dimensions are the same symbols."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, transform
from onnx_conformance.rewrite.shapes.sizes import UNKNOWN


@transform(
    root=["Shape", "Gather", "Slice", "Unsqueeze", "Concat"], presets=["simplify"], priority=-2
)
def eliminate_repeated_sizes(graph: Graph, node: Node) -> Outcome:
    later = node.outputs[0]
    if later.sizes is None or UNKNOWN in later.sizes or not later.is_used:
        return NO_MATCH
    seen = graph.memo.setdefault("tensors by their sizes", {})
    key = (graph.scope, graph.dtype(later).name, later.shape, later.sizes)
    earlier = seen.get(key)
    # An output needs a node of its own, and a rewrite since may have removed the earlier one.
    if earlier in (None, later) or graph.is_output(later) or not earlier.is_used:
        seen[key] = later
        return NO_MATCH
    return graph.forward(later, earlier)
