"""Nodes that move, cut or reduce a tensor's elements, in every form that the opset has."""

from collections.abc import Sequence
from itertools import pairwise
from math import prod

import numpy as np

from onnx_conformance.cases import Rejected, Sketch, Value

_HIGHEST_RANK = 6
_FIRST_OPSET_WITH_SLICE_INPUTS = 10
_FIRST_OPSET_WITH_BOOLEAN_MASK = 10
_FIRST_OPSET_THAT_INFERS_UNSORTED_SQUEEZES = 11


def transpose(g: Sketch, x: Value) -> Value:
    is_default = x.rank == 0 or g.rarely(4)
    return g.op("Transpose", x, perm=None if is_default else g.permutation(range(x.rank)))


def regrouped(g: Sketch, shape: Sequence[int]) -> list[int]:
    """A shape of rank 1 to 4 with as many elements, which often keeps the leading sizes."""
    if 0 in shape:
        return g.permutation(shape)
    kept = list(shape[: g.integer(0, min(len(shape), 2))])
    left = prod(shape[len(kept) :])
    for _ in range(g.integer(0, 3 - len(kept))):
        kept.append(g.pick([size for size in range(1, min(left, 16) + 1) if left % size == 0]))
        left //= kept[-1]
    return [*kept, left]


def reshape(g: Sketch, x: Value, shape: Sequence[int] | None = None) -> Value:
    """To `shape` or to any that fits, spelled with sizes, a -1, or zeros that copy."""
    has_allowzero = g.has("Reshape", "allowzero")
    if 0 in x.shape:
        if has_allowzero:
            shape = regrouped(g, x.shape) if shape is None else shape
            return g.op("Reshape", x, shape=list(shape), allowzero=1)
        return g.op("Reshape", x, shape=list(x.shape if shape is None else shape))
    target = list(regrouped(g, x.shape) if shape is None else shape)
    allowzero = g.maybe(0, 1) if has_allowzero else None
    for axis, (size, before) in enumerate(zip(target, x.shape, strict=False)):
        if size == before and not allowzero and g.flag():
            target[axis] = 0
    if target and g.flag():
        target[g.integer(0, len(target) - 1)] = -1
    return g.op("Reshape", x, shape=target, allowzero=allowzero)


def flatten(g: Sketch, x: Value) -> Value:
    is_default = x.rank > 0 and g.rarely(4)
    return g.op("Flatten", x, axis=None if is_default else g.axis(g.integer(0, x.rank), x.rank))


def squeeze(g: Sketch, x: Value) -> Value:
    """Some axes of size 1, or all of them by default. Without any, it changes nothing."""
    ones = [axis for axis, size in enumerate(x.shape) if size == 1]
    if not ones or g.rarely(5):
        return g.op("Squeeze", x)
    axes = [g.axis(axis, x.rank) for axis in g.subset(ones, at_least=1)]
    is_sorted = g.opset < _FIRST_OPSET_THAT_INFERS_UNSORTED_SQUEEZES
    return g.op("Squeeze", x, axes=sorted(axes) if is_sorted else axes)


def unsqueeze(g: Sketch, x: Value) -> Value:
    count = 1 if x.rank + 2 > _HIGHEST_RANK else g.pick((1, 1, 2))
    rank = x.rank + count
    axes = g.permutation(range(rank))[:count]
    return g.op("Unsqueeze", x, axes=[g.axis(axis, rank) for axis in axes])


def dropout(g: Sketch, x: Value) -> Value:
    """Of a float tensor. It drops nothing: it trains only with a ratio of 0."""
    has_mode = g.has("Dropout", "training_mode")
    training = g.maybe(False, False, True) if has_mode else None
    has_mask = g.opset >= _FIRST_OPSET_WITH_BOOLEAN_MASK and g.rarely(4)
    y, *masks = g.op_many(
        "Dropout",
        x,
        outputs=1 + has_mask,
        shapes=[x.shape] * (1 + has_mask),
        ratio=0.0 if training else g.maybe(0.25, 0.0),
        training_mode=training,
        seed=g.maybe(7) if has_mode else None,
    )
    # Before training_mode came, the specification left the mask's values at inference open.
    if masks and (not has_mode or g.flag()):
        g.discard(masks[0])
    return y


def slice_bounds(g: Sketch, size: int, step: int = 1, far: int = 2**63 - 1) -> tuple[int, int]:
    """A start and an end, from either end of the axis or beyond it. Now and then they keep nothing.

    Runtimes disagree on a backward start below the axis, and on a backward end at `far`.
    """
    first = g.integer(0, max(size - 1, 0))
    last = g.integer(first, max(size - 1, 0))
    if g.rarely(12):
        return (last, first) if step > 0 else (first, last)
    if step > 0:
        starts = [first, first - size, *([-size - 2, -far] if first == 0 else [])]
        ends = [size, far, size + 3] if last >= size - 1 else [last + 1, last + 1 - size]
    else:
        starts = [last, last - size, *([far, size + 2] if last == size - 1 else [])]
        ends = [-size - 1, -far - 1, -size - 3] if first == 0 else [first - 1, first - 1 - size]
    return g.pick(starts), g.pick(ends)


def slice_of(g: Sketch, x: Value, axes: Sequence[int] | None = None) -> Value:
    """Along `axes` or any, with steps in both directions and either type of index."""
    if x.rank == 0:
        raise Rejected("a scalar has no axis to slice")
    axes = list(g.subset(range(x.rank), at_least=1) if axes is None else axes)
    has_inputs = g.opset >= _FIRST_OPSET_WITH_SLICE_INPUTS
    index = np.int32 if has_inputs and g.rarely(5) else np.int64
    has_steps = has_inputs and g.flag()
    choices = (1, 2, -1, 1, 3, -2) if has_steps and 0 not in x.shape else (1,)
    steps = [g.pick(choices) for _ in axes]
    bounds = [
        slice_bounds(g, x.shape[axis], step, np.iinfo(index).max)
        for axis, step in zip(axes, steps, strict=True)
    ]
    omits_axes = axes == list(range(len(axes))) and g.flag()
    return g.op(
        "Slice",
        x,
        starts=np.array([start for start, _ in bounds], index),
        ends=np.array([end for _, end in bounds], index),
        axes=None if omits_axes else np.array([g.axis(axis, x.rank) for axis in axes], index),
        steps=np.array(steps, index) if has_steps else None,
    )


def split(g: Sketch, x: Value, parts: int | None = None) -> list[Value]:
    """Into `parts` or up to three: equal ones, with a shorter last one, or of given sizes."""
    if x.rank == 0:
        raise Rejected("a scalar has no axis to split")
    axis = g.integer(0, x.rank - 1)
    size = x.shape[axis]
    parts = parts or g.integer(1, max(1, min(size, 3)))
    written = None if axis == 0 and g.flag() else g.axis(axis, x.rank)
    is_counted = g.has("Split", "num_outputs")
    fills_every_part = -(-size // parts) * (parts - 1) < size
    if fills_every_part and (is_counted or size % parts == 0) and g.flag():
        count = parts if is_counted else None
        return g.op_many("Split", x, outputs=parts, axis=written, num_outputs=count)
    if size < parts or g.rarely(10):
        borders = [g.integer(0, size) for _ in range(parts - 1)]
    else:
        borders = g.permutation(range(1, size))[: parts - 1]
    sizes = [end - start for start, end in pairwise([0, *sorted(borders), size])]
    return g.op_many("Split", x, outputs=parts, axis=written, split=sizes)


def reduction(
    g: Sketch, x: Value, op: str = "ReduceMean", axes: Sequence[int] | None = None
) -> Value:
    """A Reduce operator along `axes` or any. Left to itself it may name none: all, or no-op."""
    if 0 in x.shape:
        raise Rejected("most reductions of an empty tensor are undefined")
    if axes is None:
        is_unnamed = x.rank == 0 or g.rarely(6)
        axes = [] if is_unnamed else g.subset(range(x.rank), at_least=1)[: g.pick((1, 2, 4))]
    has_noop = g.has(op, "noop_with_empty_axes")
    written = [g.axis(axis, x.rank) for axis in axes]
    return g.op(
        op,
        x,
        axes=written if written or (has_noop and g.flag()) else None,
        keepdims=g.maybe(0, 0, 0, 1),
        noop_with_empty_axes=g.maybe(1, 0) if has_noop else None,
    )
