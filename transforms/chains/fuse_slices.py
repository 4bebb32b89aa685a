"""x[a][b] = x[c], where c has the cuts of both, and composes those on one axis."""

from onnx_conformance.rewrite import NO_MATCH, Dim, Graph, Node, Outcome, Refused, transform

from .._shared.reshaping import kept_indices, slice_cuts

_LARGEST_INDEX = 2**63 - 1


@transform(root="Slice", presets=["simplify"])
def fuse_slices(graph: Graph, second: Node) -> Outcome:
    first = graph.producer(second.inputs[0], "Slice")
    if first is None:
        return NO_MATCH
    x = first.inputs[0]
    cuts = slice_cuts(graph, first)
    for axis, cut in slice_cuts(graph, second).items():
        cuts[axis] = _compose(cuts[axis], cut, graph.shape(x)[axis]) if axis in cuts else cut

    steps = [cut.step for cut in cuts.values()]
    return graph.replace(
        second,
        "Slice",
        [x],
        starts=[cut.start for cut in cuts.values()],
        ends=[cut.stop for cut in cuts.values()],
        axes=list(cuts),
        steps=None if set(steps) == {1} else steps,
    )


def _compose(inner: slice, outer: slice, size: Dim) -> slice:
    if isinstance(size, str):
        if any(min(cut.start, cut.stop, cut.step) < 0 for cut in (inner, outer)):
            raise Refused("a cut counts from the end of an axis whose size is not static")
        # Cuts that count from the front keep the same indices of any longer axis.
        size = _LARGEST_INDEX
    middle = kept_indices(inner, size)
    positions = kept_indices(outer, len(middle))
    if not positions:
        return slice(0, 0, 1)
    start, last = middle[positions[0]], middle[positions[-1]]
    if start <= last:
        return slice(start, last + 1, 1 if start == last else inner.step * outer.step)
    # An end of -1 would mean the last index.
    return slice(start, last - 1 - size, inner.step * outer.step)
