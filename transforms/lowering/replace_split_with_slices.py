"""Split(x) = Slice(x, 0, a), Slice(x, a, b), …, and a Split into one part = Reshape(x)."""

from itertools import accumulate, pairwise

from onnx_conformance.rewrite import APPLIED, NO_MATCH, Graph, Node, Outcome, Refused

from .._shared.reshaping import emit_reshape, from_the_front
from ._lowering import lowering


@lowering(root="Split")
def replace_split_with_slices(graph: Graph, split: Node) -> Outcome:
    if not any(part.is_used for part in split.outputs):
        return NO_MATCH
    x = split.inputs[0]
    if len(split.outputs) == 1:
        return graph.forward(split.outputs[0], emit_reshape(graph, x, graph.shape(x)))
    (axis,) = from_the_front(graph, [graph.argument(split, "axis")], x)

    bounds = pairwise(_borders(graph, split, axis))
    slices = {
        part: graph.emit("Slice", [x], starts=[start], ends=[end], axes=[axis])
        for part, (start, end) in zip(split.outputs, bounds, strict=True)
        if part.is_used
    }
    for part, sliced in slices.items():
        graph.forward(part, sliced)
    return APPLIED


def _borders(graph: Graph, split: Node, axis: int) -> list[int]:
    if sizes := graph.argument(split, "split"):
        return [0, *accumulate(sizes)]
    size, parts = graph.shape(split.inputs[0])[axis], len(split.outputs)
    if not isinstance(size, int):
        raise Refused("the size of the parts is known only at run time")
    # Where the parts cannot be equal, only the last one is smaller.
    width = (size + parts - 1) // parts
    return [*(part * width for part in range(parts)), size]
