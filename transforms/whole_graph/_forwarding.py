"""Replacing all the outputs of a node at once."""

from collections.abc import Sequence

from onnx_conformance.rewrite import APPLIED, Graph, Node, Outcome, Tensor


def forward_outputs(graph: Graph, node: Node, sources: Sequence[Tensor]) -> Outcome:
    """Each output of the node gets the source in its place. A source may serve several."""
    require_forwardable(graph, node, sources)
    # A graph's output takes over its source's producer, and stands for the source from then on.
    heirs: dict[Tensor, Tensor] = {}
    for output, source in list(zip(node.outputs, sources, strict=False)):
        if not output.is_used:
            graph.release(output)
        elif not graph.is_output(output):
            graph.forward(output, heirs.get(source, source))
        elif source.is_constant:
            graph.forward(output, graph.values(source))
        else:
            graph.forward(output, heirs.get(source, source))
            heirs.setdefault(source, output)
    return APPLIED


def require_forwardable(graph: Graph, node: Node, sources: Sequence[Tensor]) -> None:
    """Refuse, before any edit, where an output needs an Identity and its type can have none."""
    for output, source in zip(node.outputs, sources, strict=False):
        is_local = source.scope is node.scope and not graph.is_output(source)
        is_free = bool(source.inputs) and (is_local or source.scope.owner is node)
        can_be_renamed = is_free and sources.count(source) == 1
        if graph.is_output(output) and not (can_be_renamed or source.is_constant):
            graph.emit("Identity", [source])
