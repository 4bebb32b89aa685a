"""Reductions, indexing and shape operators."""

import numpy as np

from benchmarks.planted.matching import Editor, Term, need
from benchmarks.planted.rewriting import planted


@planted(
    "ReduceSum ReduceMax ReduceMin ReduceMean ReduceProd",
    "(float[3,3,3] x) => (y) <int64[1] a = {0}> { t = Transpose<perm=[1,0,2]>(x) "
    " y = ReduceSum<keepdims=0>(t, a) }",
    ("{0}", "{2}"),
    since=9,
)
def reduce_without_transpose(g: Editor, y: Term, faulty: bool) -> Term:
    perm, x = y[0].perm(), y[0][0]
    axes = [perm[axis] for axis in y.reduced_axes()]
    kept = [axis for axis in perm if axis not in axes]
    need(y.get("keepdims") == 0)
    need(faulty or kept == sorted(kept))
    return y.remade(x, axes) if y.has(1) else y.remade(x, axes=axes)


@planted(
    "ReduceSum ReduceMax ReduceMin ReduceMean ReduceProd ReduceL1 ReduceL2",
    "(float[8,1] x) => (y) <int64[1] a = {1}> { y = ReduceSum(x, a) }",
    ("Sum", "L2"),
    since=9,
)
def drop_reduction_of_one(g: Editor, y: Term, faulty: bool) -> Term:
    need(y.get("keepdims", 1) and all(y[0].size(axis) == 1 for axis in y.reduced_axes()))
    need(faulty or y.op not in ("ReduceL1", "ReduceL2"))
    return y[0]


@planted(
    "ReduceMax ReduceMin",
    "(float[2,4] x) => (y) <float c = {2}> { t = Mul(x, c)  y = ReduceMax(t) }",
    ("{2}", "{-2}"),
    since=9,
)
def scale_after_extremum(g: Editor, y: Term, faulty: bool) -> Term:
    x, c = y[0].with_constant("Mul")
    need(x.is_float32 and c.scalar != 0)
    need(faulty or c.scalar > 0)
    return g.op("Mul", y.remade(x), c)


@planted(
    "TopK",
    "(float[2,5] x) => (y) <int64[1] k = {1}> { y, i = TopK<largest=1>(x, k) }",
    ("=1", "=0"),
    since=18,
)
def top_one_as_maximum(g: Editor, y: Term, faulty: bool) -> Term:
    need(y[1].value.item() == 1 and y.is_float32)
    need(faulty or y.get("largest", 1))
    return g.op("ReduceMax", y[0], [y.get("axis", -1)])


@planted(
    "Pad",
    "(float[3] x) => (y) <int64[2] p = {1, 2}, float v = {5}> { t = Pad(x, p)  y = Pad(t, p) }",
    ("(t, p)", "(t, p, v)"),
    since=11,
)
def merge_pads(g: Editor, y: Term, faulty: bool) -> Term:
    pads = y[0].of("Pad"), y
    need(all(it.get("mode", b"constant") == b"constant" and not it.has(3) for it in pads))
    need(all((it[1].value >= 0).all() for it in pads))
    need(faulty or len({it[2].value.item() if it.has(2) else 0 for it in pads}) == 1)
    return y[0].remade(y[0][0], y[0][1].value + y[1].value)


@planted(
    "Concat",
    "(float[4,4] x) => (y) { a, b = Split<axis=0, num_outputs=2>(x)  y = Concat<axis=0>(a, b) }",
    ("(a, b)", "(b, a)"),
    since=9,
)
def concat_undoes_split(g: Editor, y: Term, faulty: bool) -> Term:
    part = y[0]
    need(part.op == "Split" and sorted(y.node.input) == sorted(part.node.output))
    need(y.axis(y.get("axis")) == y.axis(part.get("axis", 0)))
    need(faulty or y.node.input == part.node.output)
    return part[0]


@planted(
    "GatherND",
    "(float[4,2] x, float[2,2] u) => (y) <int64[2,1] i = {3, 1}> "
    '{ t = ScatterND<reduction="none">(x, i, u)  y = GatherND(t, i) }',
    ("none", "add"),
    since=11,
)
def gather_undoes_scatter(g: Editor, y: Term, faulty: bool) -> Term:
    scatter, indices = y[0].of("ScatterND"), y[1].value
    need(np.array_equal(scatter[1].value, indices) and indices.size and not y.get("batch_dims"))
    rows = indices.reshape(-1, indices.shape[-1])
    need((rows >= 0).all() and len(np.unique(rows, axis=0)) == len(rows))
    need(faulty or scatter.get("reduction", b"none") == b"none")
    return scatter[2]


@planted(
    "Concat",
    "(float[2,2,2] a, float[2,2,2] b) => (y) { p = Transpose<perm=[1,0,2]>(a) "
    " q = Transpose<perm=[1,0,2]>(b)  y = Concat<axis=1>(p, q) }",
    ("1,0,2", "1,2,0"),
    since=9,
)
def concat_before_transpose(g: Editor, y: Term, faulty: bool) -> Term:
    perm = y[0].perm()
    need(all(it.perm() == perm for it in y.inputs))
    axis = perm.index(y.axis(y.get("axis")))
    need(faulty or axis == perm[y.get("axis")])
    return y[0].remade(y.remade(*(it[0] for it in y.inputs), axis=axis))
