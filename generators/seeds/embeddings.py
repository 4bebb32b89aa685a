"""Word, position and segment embeddings with their norm, and rotary embeddings."""

import numpy as np

from onnx_conformance.cases import Value

from ._parts.blocks import SeedFamily, block
from ._parts.blueprint import END, Blueprint
from ._parts.positions import (
    LONGEST,
    counted,
    features,
    fed_indices,
    from_an_offset,
    rotation,
    size_of,
)

_WORDS, _HIDDEN = 7, 4


def _looked_up(g: Blueprint, role: str, rows: int, indices: Value, dtype: str) -> Value:
    width = g.choice(f"{role}_width", _HIDDEN, 1)
    return g.op("Gather", g.weights((rows, width), dtype), indices)


def _positions(g: Blueprint, ids: Value) -> Value:
    batch, length = ids.shape
    kind = g.choice("positions", "counted", "constant", "from_two", "one_row", "fed", "reversed")
    if kind == "fed":
        return fed_indices(g, ids.shape, LONGEST)
    if kind == "counted":
        row = g.op("Unsqueeze", counted(g, None, size_of(g, ids, 1), length), axes=[0])
        return g.op("Expand", row, g.op("Shape", ids), shapes=[ids.shape])
    steps = np.arange(length)[:: -1 if kind == "reversed" else 1] + 2 * (kind == "from_two")
    return g.constant(np.tile(steps, (1 if kind == "one_row" else batch, 1)), "int64")


@block(17, since=11)
def bert(g: Blueprint) -> None:
    shape = (g.symbol("batch", g.choice("batch", 2, 1)), g.symbol("sequence", 4))
    dtype, id_type = g.floats(), g.choice("ids_in", "int64", "int32")
    is_wrapped = not g.strays("ids_may_be_negative")
    ids = fed_indices(g, shape, _WORDS, id_type) if is_wrapped else g.input(shape, id_type)
    words = _looked_up(g, "word", _WORDS, ids, dtype)
    if g.strays("words_scaled"):
        words = g.op("Mul", words, g.constant(2, dtype))
    total = g.commuted("Add", words, _looked_up(g, "position", LONGEST, _positions(g, ids), dtype))
    segments = g.choice("segments", "for_each_token", "none", "for_each_position")
    if segments != "none":
        kinds = fed_indices(g, shape if segments == "for_each_token" else (1, shape[1]), 2, id_type)
        total = g.commuted("Add", total, _looked_up(g, "segment", 2, kinds, dtype))
    axis = g.choice("axis", -1, 1)
    scale = g.weights(g.choice("scale", (_HIDDEN,), (1,), (4, _HIDDEN)), dtype)
    bias = None if g.strays("no_bias") else g.weights((_HIDDEN,), dtype)
    epsilon = g.choice("epsilon", 0.01, None)
    y = g.op("LayerNormalization", total, scale, bias, axis=axis, epsilon=epsilon)
    # onnxruntime looks for embeddings only in front of its own attention.
    if dtype == "float32" and not g.strays("no_attention"):
        projection = g.weights((_HIDDEN, 3 * _HIDDEN)), g.weights((3 * _HIDDEN,))
        mask = [] if g.strays("no_mask") else [fed_indices(g, shape, 2, "int32")]
        g.op("Add", y, g.contrib("Attention", y, *projection, *mask, like=y, num_heads=2))


@block(18, 23, since=13)
def rotary(g: Blueprint) -> None:
    batch, length, width = g.symbol("batch", 2), 2, g.choice("width", 4, rare=(2, 8))
    unrotated = g.choice("unrotated", 0, 2)
    x = g.input((batch, 2, length, width + unrotated), g.choice("in", "float32", "float16"))
    kind = g.choice(
        "positions", "offset", "fed", "constant", "one_row", "constant_row", "unbounded"
    )
    if kind.startswith("constant"):
        positions = g.constant([[3, 5], [1, 2]][: 2 if kind == "constant" else 1])
    elif kind == "unbounded":
        positions = g.input((batch, length), "int64")
    elif kind == "fed":
        positions = fed_indices(g, (batch, length), LONGEST)
    else:
        positions = from_an_offset(g, batch if kind == "offset" else 1, length)
    rotate = rotation(g, positions, x, width)
    if unrotated:
        rest = features(g, x, width - g.strays("parts_overlap"), END)
        g.op("Concat", rotate(features(g, x, 0, width)), rest, axis=-1)
    else:
        rotate(x)


_FAMILY = SeedFamily(
    bert,
    bert.form("distilled", "positions", "axis", "symbolic", segments="none", batch=1),
    bert.form("of_any_length", "no_bias", "*_width", symbolic=True),
    rotary,
    rotary.form("half", "positions", **{"in": "float16"}),
    rotary.form("partial", "parts_overlap", "rotary_from", unrotated=2),
)
CASES, draw = _FAMILY.cases, _FAMILY.draw
