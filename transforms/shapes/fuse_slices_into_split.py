"""Slices that cut one axis of x into consecutive parts, from end to end, are one Split."""

from collections import defaultdict

from onnx_conformance.rewrite import (
    APPLIED,
    NO_MATCH,
    Graph,
    Node,
    Outcome,
    Refused,
    Tensor,
    transform,
)

from .._shared.reshaping import kept_indices, slice_cuts

_Part = tuple[range, Node]


@transform(root="Slice", presets=["simplify"], priority=-1, undoes_lowering=True)
def fuse_slices_into_split(graph: Graph, root: Node) -> Outcome:
    x = root.inputs[0]
    # One look at the readers serves them all.
    examined = graph.memo.setdefault("sliced tensors", set())
    if len(x.outputs) < 2 or (x, graph.scope) in examined:
        return NO_MATCH
    examined.add((x, graph.scope))

    by_axis = _parts_by_axis(graph, x)
    for axis, parts in by_axis.items():
        if tiling := _tiling(parts, int(graph.shape(x)[axis])):
            sizes = [len(kept) for kept, _ in tiling]
            pieces = graph.emit_many("Split", [x], len(sizes), axis=axis, split=sizes)
            for (_, node), piece in zip(tiling, pieces, strict=True):
                graph.forward(node.outputs[0], piece)
            examined.remove((x, graph.scope))
            return APPLIED
    return Refused("the Slices leave a gap or overlap") if by_axis else NO_MATCH


def _parts_by_axis(graph: Graph, x: Tensor) -> dict[int, list[_Part]]:
    by_axis = defaultdict(list)
    for node in graph.readers(x):
        if node.op == "Slice" and node.inputs[0] is x and node.scope is graph.scope:
            try:
                axis, kept = _only_cut(graph, node)
            except Refused:
                continue
            by_axis[axis].append((kept, node))
    return by_axis


def _only_cut(graph: Graph, node: Node) -> tuple[int, range]:
    shape, cuts = graph.shape(node.inputs[0]), {}
    for axis, cut in slice_cuts(graph, node).items():
        size = shape[axis]
        if not isinstance(size, int):
            raise Refused("Split needs the length of the axis")
        if kept_indices(cut, size) != range(size):
            cuts[axis] = kept_indices(cut, size)
    if len(cuts) != 1:
        raise Refused("a Split cuts one axis")
    [(axis, kept)] = cuts.items()
    if kept.step != 1:
        raise Refused("a Split takes no steps")
    return axis, kept


def _tiling(parts: list[_Part], size: int) -> list[_Part]:
    """Parts that follow each other from 0 to `size`, or none."""
    ending_at: dict[int, _Part] = {}
    for kept, node in sorted(parts, key=lambda part: part[0].start):
        if kept.start < kept.stop and (kept.start == 0 or kept.start in ending_at):
            ending_at[kept.stop] = (kept, node)
    tiling = []
    while size in ending_at:
        tiling.append(ending_at[size])
        size = tiling[-1][0].start
    return tiling[::-1]
