"""Two of Squeeze and Unsqueeze, in any order, are one of them, or nothing where they cancel."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, transform

from .._shared.reshaping import squeezed_axes

OPERATORS = ("Squeeze", "Unsqueeze")

Layout = list[int | None]
"""For each axis, the axis of x that it stems from, or None for a 1 that comes or goes."""


# Unlike the Reshape of `fuse_reshapes`, the result needs no sizes.
@transform(root=OPERATORS, presets=["simplify"], priority=1)
def fuse_squeeze_unsqueeze(graph: Graph, second: Node) -> Outcome:
    first = graph.producer(second.inputs[0], *OPERATORS)
    if first is None:
        return NO_MATCH
    x = first.inputs[0]
    axes = range(graph.rank(x))
    after = _follow(graph, second, _follow(graph, first, list(axes)))
    before = [axis if axis in after else None for axis in axes]
    added, removed = _extra_ones(after, before), _extra_ones(before, after)
    if added and removed:
        return Refused("together they move an axis of size 1")

    if added:
        return graph.replace(second, "Unsqueeze", [x], axes=added)
    if removed:
        return graph.replace(second, "Squeeze", [x], axes=removed)
    return graph.forward(second.outputs[0], x)


def _follow(graph: Graph, node: Node, layout: Layout) -> Layout:
    if node.op == "Squeeze":
        removed = squeezed_axes(graph, node)
        return [origin for axis, origin in enumerate(layout) if axis not in removed]
    written = graph.argument(node, "axes")
    rank, origins = len(layout) + len(written), iter(layout)
    added = {axis % rank for axis in written}
    return [None if axis in added else next(origins) for axis in range(rank)]


def _extra_ones(layout: Layout, other: Layout) -> list[int]:
    """The positions of the 1s in `layout` that `other` lacks between the same two axes."""
    extra, unmatched = [], list(other)
    for position, origin in enumerate(layout):
        if origin in unmatched[:1] or origin is not None:
            del unmatched[: unmatched.index(origin) + 1]
        else:
            extra.append(position)
    return extra
