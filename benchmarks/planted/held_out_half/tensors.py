"""Reductions, indexing and shape operators."""

import numpy as np

from benchmarks.planted.matching import Editor, Term, need
from benchmarks.planted.rewriting import planted


@planted(
    "ArgMax ArgMin",
    "(float[8,4] x) => (y) { s = Sign(x)  t = Neg(s)  y = ArgMax<select_last_index=0>(t) }",
    ("=0", "=1"),
    since=9,
)
def flip_search_of_negation(g: Editor, y: Term, faulty: bool) -> Term:
    x = y[0].of("Neg")[0]
    need(x.is_float32)
    need(faulty or not y.get("select_last_index"))
    other = "ArgMin" if y.op == "ArgMax" else "ArgMax"
    return g.op(other, x, axis=y.get("axis", 0), keepdims=y.get("keepdims", 1))


@planted(
    "Gather",
    "(float[3,3] x) => (y) <int64[2] i = {2, 0}, int64[2] j = {1, 0}> "
    "{ t = Gather<axis=0>(x, i)  y = Gather(t, j) }",
    ("axis=0", "axis=1"),
    since=9,
)
def merge_gathers(g: Editor, y: Term, faulty: bool) -> Term:
    inner = y[0].of("Gather")
    first, second = inner[1].value, y[1].value
    need(first.ndim == 1 and ((-len(first) <= second) & (second < len(first))).all())
    need(faulty or inner.axis(inner.get("axis", 0)) == inner.axis(y.get("axis", 0)))
    return inner.remade(inner[0], first[second])


@planted(
    "Gather",
    "(float[4,2] x) => (y) <int64[2] i = {1, 2}> { y = Gather(x, i) }",
    ("1, 2", "-2, -1"),
    since=11,
)
def contiguous_gather_as_slice(g: Editor, y: Term, faulty: bool) -> Term:
    indices = y[1].value.astype(np.int64)
    need(indices.ndim == 1 and indices.size and (np.diff(indices) == 1).all())
    need(faulty or indices[0] >= 0)
    return g.op("Slice", y[0], indices[:1], indices[-1:] + 1, [y.get("axis", 0)])


@planted(
    "Slice",
    "(float[4] a, float[2] b) => (y) <int64[1] z = {0}, int64[1] e = {4}, int64[1] s = {1}> "
    "{ t = Concat<axis=0>(a, b)  y = Slice(t, z, e, z, s) }",
    ("{1}", "{2}"),
    since=11,
)
def slice_undoes_concat(g: Editor, y: Term, faulty: bool) -> Term:
    joined = y[0].of("Concat")
    axis = joined.axis(joined.get("axis"))
    need([joined.axis(it) for it in (y[3].value if y.has(3) else [0])] == [axis])
    need(y[1].value.tolist() == [0] and y[2].value.tolist() == [joined[0].size(axis)])
    need(faulty or not y.has(4) or y[4].value.item() == 1)
    return joined[0]


@planted(
    "DepthToSpace",
    "(float[1,2,4,4] x) => (y) { t = SpaceToDepth<blocksize=2>(x) "
    ' y = DepthToSpace<blocksize=2, mode="DCR">(t) }',
    ("DCR", "CRD"),
    since=9,
)
def depth_undoes_space(g: Editor, y: Term, faulty: bool) -> Term:
    inner = y[0].of("SpaceToDepth")
    need(inner.get("blocksize") == y.get("blocksize"))
    need(faulty or y.get("mode", b"DCR") == inner.get("mode", b"DCR"))
    return inner[0]


@planted(
    "CumSum",
    "(float[3,1] x) => (y) <int64 a = {1}> { y = CumSum<exclusive=0>(x, a) }",
    ("=0", "=1"),
    since=11,
)
def drop_running_sum_of_one(g: Editor, y: Term, faulty: bool) -> Term:
    need(y[0].size(y[1].value.item()) == 1)
    need(faulty or not y.get("exclusive"))
    return y[0]


@planted(
    "Softmax LogSoftmax",
    "(float[2,3,4] x) => (y) { t = Transpose<perm=[1,0,2]>(x)  y = Softmax<axis=2>(t) }",
    ("axis=2", "axis=1"),
    since=9,
    opset=11,
)
def softmax_before_transpose(g: Editor, y: Term, faulty: bool) -> Term:
    perm, axis = y[0].perm(), y.axis(y.get("axis", -1 if g.opset >= 13 else 1))
    need(faulty or g.opset >= 13 or axis == perm[axis] == y.rank - 1)
    return y[0].remade(y.remade(y[0][0], axis=perm[axis]))


@planted(
    "Trilu",
    "(float[4,4] x) => (y) <int64 k = {1}> { t = Trilu(x)  y = Trilu(t) }",
    ("(t)", "(t, k)"),
    since=14,
)
def drop_repeated_triangle(g: Editor, y: Term, faulty: bool) -> Term:
    inner = y[0].of("Trilu")
    need(inner.get("upper", 1) == y.get("upper", 1))
    need(faulty or len({it[1].value.item() if it.has(1) else 0 for it in (inner, y)}) == 1)
    return inner
