"""Replacing all the outputs of a node at once."""

from collections.abc import Sequence

from onnx_conformance.rewrite import APPLIED, Graph, Node, Outcome, Tensor


def forward_outputs(graph: Graph, node: Node, sources: Sequence[Tensor]) -> Outcome:
    """Each output of the node gets the source in its place. A source may serve several."""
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
