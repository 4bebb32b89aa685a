"""Axes, Slice bounds and Reshape targets, for shapes that may hold symbols."""

from collections.abc import Collection, Iterable, Sequence

from onnx_conformance.rewrite import Dim, Graph, Node, Refused, Tensor

_LARGEST_INTEGERS = (2**31 - 1, 2**63 - 1)


def from_the_front(graph: Graph, axes: Iterable[int], tensor: Tensor) -> list[int]:
    """Axes of `tensor`, none of them negative. Only a negative one needs the rank."""
    return [axis + graph.rank(tensor) if axis < 0 else axis for axis in axes]


def permutation(graph: Graph, transpose: Node) -> list[int]:
    perm: list[int] | None = graph.argument(transpose, "perm")
    return list(reversed(range(graph.rank(transpose.inputs[0])))) if perm is None else perm


def reduced_axes(graph: Graph, reduction: Node) -> list[int]:
    """The axes that a Reduce operator works along, with its defaults applied."""
    x, axes = reduction.inputs[0], graph.argument(reduction, "axes")
    if axes:
        return from_the_front(graph, axes, x)
    return [] if graph.argument(reduction, "noop_with_empty_axes") else list(range(graph.rank(x)))


def squeezed_axes(graph: Graph, squeeze: Node) -> list[int]:
    x, axes = squeeze.inputs[0], graph.argument(squeeze, "axes")
    if axes is None:
        return [axis for axis, size in enumerate(graph.static_shape(x)) if size == 1]
    if not axes:
        raise Refused("runtimes disagree on a Squeeze with an empty list of axes")
    return from_the_front(graph, axes, x)


def slice_cuts(graph: Graph, node: Node) -> dict[int, slice]:
    """A Slice's bounds as written, for each axis counted from the front. See `kept_indices`."""
    starts, ends = graph.argument(node, "starts"), graph.argument(node, "ends")
    axes = from_the_front(graph, graph.argument(node, "axes", range(len(starts))), node.inputs[0])
    steps = graph.argument(node, "steps", [1] * len(starts))
    cuts = dict(zip(axes, map(slice, starts, ends, steps), strict=True))
    if any(cut.step < 0 and cut.stop in _LARGEST_INTEGERS for cut in cuts.values()):
        raise Refused("runtimes disagree on a backward Slice that ends at the largest integer")
    return cuts


def kept_indices(cut: slice, size: int) -> range:
    """What a Slice keeps of an axis. Unlike Python, it clamps a backward start to index 0."""
    return range(size)[max(cut.start, -size) : cut.stop : cut.step]


def reshape_target(
    source: Sequence[Dim] | None, shape: Sequence[Dim], never_empty: Collection[Dim] = ()
) -> list[int]:
    """The target with which a Reshape, without allowzero, turns `source` into `shape`.

    A -1 is undefined beside a size of 0. It stands beside a copied symbol only if that is
    among `never_empty`.
    """
    source = source or ()
    target = [
        dim if isinstance(dim, int) and dim > 0 else 0 if dim in source[axis : axis + 1] else -1
        for axis, dim in enumerate(shape)
    ]
    if target.count(-1) > 1:
        raise Refused("a Reshape can infer only one dimension")
    copied = [dim for dim, size in zip(shape, target, strict=True) if size == 0]
    if -1 in target and any(dim == 0 or dim not in never_empty for dim in copied):
        raise Refused("a Reshape cannot infer a dimension beside one that may be 0")
    return target


def emit_reshape(
    graph: Graph, x: Tensor, shape: Sequence[Dim], never_empty: Collection[Dim] = ()
) -> Tensor:
    """A Reshape of `x` with a constant target, or a refusal where none gives `shape`."""
    is_static = all(isinstance(dim, int) for dim in shape)
    if is_static and 0 in shape and graph.has("Reshape", "allowzero"):
        return graph.emit("Reshape", [x], shape=list(shape), allowzero=1)
    return graph.emit("Reshape", [x], shape=reshape_target(x.shape, shape, never_empty))
