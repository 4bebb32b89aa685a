"""softmax(q · kᵀ · scale + mask) · v, with each place for the scale and each kind of mask."""

import math

import numpy as np

from onnx_conformance.cases import Value

from .blueprint import Blueprint
from .positions import counted, size_of


def attend(g: Blueprint, query: Value, transposed_key: Value, value: Value) -> Value:
    scores = _masked(g, _scores(g, query, transposed_key))
    last = -1 if g.opset >= 13 else scores.rank - 1
    weights = g.op("Softmax", scores, axis=g.choice("softmax_axis", last, 2, None, rare=(3, -1, 1)))
    if g.strays("nan_as_zero"):
        weights = g.op("Where", g.op("IsNaN", weights), g.constant(0, weights.dtype), weights)
    return g.op("MatMul", weights, value)


def _scores(g: Blueprint, query: Value, key: Value) -> Value:
    root = g.choice("scale_root", math.sqrt(query.shape[-1]), rare=(-2.0, 1.0))
    place = g.choice("scaling", "divided", "multiplied", "query", "both", "none")
    if place == "query":
        query = g.op("Mul", query, g.number("scale", 1 / root, query))
    elif place == "both":
        factor = g.number("scale", abs(root) ** -0.5, query)
        query, key = g.op("Mul", query, factor), g.op("Mul", key, factor)
    scores = g.op("MatMul", query, key)
    if place == "divided":
        scores = g.op("Div", scores, g.number("scale", root, query))
    elif place == "multiplied":
        scores = g.commuted("Mul", scores, g.number("scale", 1 / root, query))
    if g.strays("soft_capped"):
        cap = g.constant(3, scores.dtype)
        scores = g.op("Mul", g.op("Tanh", g.op("Div", scores, cap)), cap)
    return scores


def _masked(g: Blueprint, scores: Value) -> Value:
    kind = g.choice("mask", "none", "additive", "padding", "causal", "selected")
    if kind == "none":
        return scores
    *_, batch, heads, queries, keys = (1, *scores.shape)
    batch = g.symbol("batch", batch)
    if kind == "additive":
        shapes = {
            "each_batch": (batch, 1, queries, keys),
            "each_head": (1, heads, queries, keys),
            "each_key": (batch, 1, 1, keys),
            "each_query": (batch, 1, queries, 1),
            "matrix": (queries, keys),
            "stack": (heads, queries, keys),
            "vector": (keys,),
        }
        mask = g.input(shapes[g.choice("mask_for", *shapes)], scores.dtype)
        return g.commuted("Add", scores, mask)

    fills = {"large": -10000.0, "small": -2.0, "lowest": np.finfo(scores.dtype).min}
    fill = g.constant(fills[g.choice("mask_fill", *fills)], scores.dtype)
    if kind == "padding":
        return g.commuted("Add", scores, _padding(g, g.input((batch, keys), "int64"), fill))
    hidden = _future(g, scores)
    if kind == "selected":
        return g.op("Where", hidden, fill, scores)
    mask = g.op("Unsqueeze", g.op("Mul", g.cast(hidden, scores.dtype), fill), axes=[0, 1])
    if g.strays("mask_also_pads"):
        mask = g.op(
            "Add", mask, _padding(g, g.input((batch, keys), "int64"), g.constant(-9, fill.dtype))
        )
    return g.commuted("Add", scores, mask)


def _padding(g: Blueprint, attended: Value, fill: Value) -> Value:
    spread = g.op("Unsqueeze", attended, axes=[1])
    spread = g.op("Unsqueeze", spread, axes=[g.choice("mask_spread_over", 2, 3)])
    one = g.constant(g.choice("mask_taken_from", 1, 0), fill.dtype)
    return g.op("Mul", g.op("Sub", one, g.cast(spread, fill.dtype)), fill)


def _future(g: Blueprint, scores: Value) -> Value:
    """True where a query may not see a key. The queries are the last of the keys."""
    queries, keys = (size_of(g, scores, axis) for axis in (scores.rank - 2, scores.rank - 1))
    rows = counted(g, g.op("Sub", keys, queries), queries, scores.shape[-2])
    rows = g.op("Unsqueeze", rows, axes=[1])
    columns = counted(g, None, keys, scores.shape[-1])
    hides = g.choice("mask_hides", "future", "past", "all_but_a_window")
    hidden = g.op("Less" if hides == "past" else "Greater", columns, rows)
    if hides == "all_but_a_window":
        return g.op("Or", hidden, g.op("Less", columns, g.op("Sub", rows, g.constant(1))))
    return hidden
