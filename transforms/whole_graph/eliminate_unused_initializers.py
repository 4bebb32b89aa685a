"""An initializer goes if no node reads it and no graph returns it."""

from onnx_conformance.rewrite import APPLIED, NO_MATCH, Graph, Outcome, graph_transform


@graph_transform(presets=["simplify"])
def eliminate_unused_initializers(graph: Graph) -> Outcome:
    scopes = graph.main.with_nested()
    unused = [it for scope in scopes for it in scope.initializers if not it.is_used]
    if not unused:
        return NO_MATCH

    for tensor in unused:
        graph.release(tensor)
    return APPLIED
