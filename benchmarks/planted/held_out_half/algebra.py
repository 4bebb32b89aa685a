"""Elementwise algebra, logic and comparisons."""

import numpy as np

from benchmarks.planted.matching import Editor, Term, need
from benchmarks.planted.rewriting import planted


@planted(
    "Pow",
    "(float[8] x) => (y) <float a = {2}, float b = {3}> { t = Pow(x, a)  y = Pow(t, b) }",
    ("{3}", "{0.5}"),
    since=9,
)
def merge_powers(g: Editor, y: Term, faulty: bool) -> Term:
    inner = y[0].of("Pow")
    a, b = inner[1].scalar, y[1].scalar
    need(y.is_float32 and a > 0 and b > 0 and a % 1 == 0)
    need(faulty or b % 1 == 0)
    return g.op("Pow", inner[0], np.float32(a * b))


@planted(
    "Mod", "(int32[16] x) => (y) <int32 c = {4}> { y = Mod<fmod=0>(x, c) }", ("=0", "=1"), since=18
)
def remainder_as_mask(g: Editor, y: Term, faulty: bool) -> Term:
    c = y[1].value
    need(y.dtype.kind in "iu" and (c > 0).all() and not (c & (c - 1)).any())
    need(faulty or not y.get("fmod") or y.dtype.kind == "u")
    return g.op("BitwiseAnd", y[0], (c - 1).astype(c.dtype))


@planted(
    "Abs",
    "(float[2] x) => (y) <float[2] c = {2, 3}> { t = Mul(x, c)  y = Abs(t) }",
    ("3}", "-3}"),
    since=9,
)
def hoist_scale_out_of_abs(g: Editor, y: Term, faulty: bool) -> Term:
    x, c = y[0].with_constant("Mul")
    need(y.is_float32)
    need(faulty or (c.value >= 0).all())
    return g.op("Mul", g.op("Abs", x), c)


@planted(
    "Greater Less GreaterOrEqual LessOrEqual",
    "(float[8] x) => (y) <float c = {2}, float z = {0}> { t = Mul(x, c)  y = Less(t, z) }",
    ("{2}", "{-2}"),
    since=9,
)
def drop_scale_before_sign_test(g: Editor, y: Term, faulty: bool) -> Term:
    x, c = y[0].with_constant("Mul")
    need(x.is_float32 and not y[1].value.any() and abs(c.scalar) > 1e-3)
    need(faulty or c.scalar > 0)
    return y.remade(x)


@planted(
    "GreaterOrEqual LessOrEqual",
    "(int32[16] x) => (y) <int32 c = {1}> { y = GreaterOrEqual(x, c) }",
    ("int32", "float"),
)
def make_comparison_strict(g: Editor, y: Term, faulty: bool) -> Term:
    need(y[0].dtype.name in ("float32", "int32", "int64") and abs(int(y[1].scalar)) < 2**20)
    need(faulty or not y[0].is_float32)
    strict, step = ("Greater", -1) if y.op == "GreaterOrEqual" else ("Less", 1)
    return g.op(strict, y[0], y[1].scalar + step)


@planted(
    "Where",
    "(bool[3] c, float[3] x) => (y) { y = Where(c, x, x) }",
    ("bool[3]", "bool[2,3]"),
    since=9,
)
def drop_choice_between_equals(g: Editor, y: Term, faulty: bool) -> Term:
    need(y[1] == y[2])
    need(faulty or y.shape == y[1].shape)
    return y[1]


@planted(
    "Abs Ceil Floor Round Sign ThresholdedRelu",
    "(float[32] x) => (y) { t = ThresholdedRelu<alpha=0.1>(x)  y = ThresholdedRelu<alpha=0.1>(t) }",
    ("0.1>(t)", "1.5>(t)"),
    since=9,
)
def drop_repeated_idempotent(g: Editor, y: Term, faulty: bool) -> Term:
    inner = y[0].of(y.op)
    need(faulty or inner.attributes == y.attributes)
    return inner


@planted(
    "Max",
    "(float[8] x) => (y) <float c = {0.2}> { t = Mul(x, c)  y = Max(x, t) }",
    ("0.2", "2"),
    since=9,
)
def maximum_as_leaky_relu(g: Editor, y: Term, faulty: bool) -> Term:
    need(len(y.inputs) == 2)
    plain, scaled = y.inputs if y[1].op == "Mul" else y.inputs[::-1]
    x, c = scaled.with_constant("Mul")
    need(x == plain and x.is_float32 and c.scalar > 0)
    need(faulty or c.scalar <= 1)
    return g.op("LeakyRelu", x, alpha=float(c.scalar))
