"""Token positions, and the rotary embedding that is computed from them."""

from collections.abc import Callable

import numpy as np

from onnx_conformance.cases import Value

from .blueprint import END, Blueprint, Shape

LONGEST = 32
"""The positions that tables hold."""


def size_of(g: Blueprint, x: Value, axis: int) -> Value:
    return g.op("Gather", g.op("Shape", x), indices=axis, axis=0)


def counted(g: Blueprint, start: Value | None, length: Value, size: int) -> Value:
    """`size` is the length when the model runs as drawn."""
    first = start or g.constant(0)
    limit = g.op("Add", start, length) if start else length
    return g.op("Range", first, limit, g.constant(1), shapes=[(size,)])


def fed_indices(g: Blueprint, shape: Shape, count: int, dtype: str = "int64") -> Value:
    """Wrapped into range, lest a kernel that refuses negative ones hide every other fault."""
    return g.op("Mod", g.input(shape, dtype), g.constant(count, dtype))


def from_an_offset(g: Blueprint, batch: int, length: int) -> Value:
    """Consecutive positions, from a start that is fed for each sequence."""
    return g.op("Add", fed_indices(g, (batch, 1), LONGEST - length), g.constant(np.arange(length)))


def rotation(g: Blueprint, positions: Value, like: Value, width: int) -> Callable[[Value], Value]:
    """Rotates the first `width` features of [batch, heads, sequence, features]."""
    frequencies = 1 / np.arange(1, 1 + width // 2) ** 2
    spelling = g.choice("rotary_from", "angles", "tables", "contrib", "standard")
    if spelling == "angles":
        waves = _from_angles(g, positions, frequencies, like)
        return lambda x: _rotated(g, x, waves)
    angles = np.outer(np.arange(LONGEST), frequencies)
    if spelling == "tables":
        tables = [g.constant(np.tile(wave(angles), 2), like.dtype) for wave in (np.cos, np.sin)]
        waves = [g.op("Unsqueeze", g.op("Gather", it, positions), axes=[1]) for it in tables]
        return lambda x: _rotated(g, x, waves)
    cos, sin = (g.constant(wave(angles), like.dtype) for wave in (np.cos, np.sin))
    interleaved = g.choice("interleaved", None, 1)
    if spelling == "standard":
        return lambda x: g.op("RotaryEmbedding", x, cos, sin, positions, interleaved=interleaved)
    return lambda x: g.contrib(
        "RotaryEmbedding", x, positions, cos, sin, like=x, interleaved=interleaved
    )


def features(g: Blueprint, x: Value, start: int, end: int) -> Value:
    return g.op("Slice", x, starts=[start], ends=[end], axes=[x.rank - 1], steps=[1])


def _from_angles(
    g: Blueprint, positions: Value, frequencies: np.ndarray, like: Value
) -> list[Value]:
    row = g.cast(g.op("Unsqueeze", positions, axes=[1]), "float32")
    column = g.constant(frequencies.reshape(1, -1, 1), "float32")
    angles = g.op("Transpose", g.op("MatMul", column, row), perm=[0, 2, 1])
    second = g.op("Neg", angles) if g.strays("halves_turn_apart") else angles
    doubled = g.op("Concat", angles, second, axis=-1)
    waves = [g.op(op, doubled) for op in ("Cos", "Sin")]
    waves = [it if it.dtype == like.dtype else g.cast(it, like.dtype) for it in waves]
    return [g.op("Unsqueeze", it, axes=[g.choice("waves_spread_over", 1, 2)]) for it in waves]


def _rotated(g: Blueprint, x: Value, waves: list[Value]) -> Value:
    cos, sin = waves[:: -1 if g.strays("sine_for_cosine") else 1]
    middle = x.shape[-1] // 2 + g.strays("unequal_halves")
    low, high = features(g, x, 0, middle), features(g, x, middle, END)
    if g.strays("first_half_negated"):
        turned = g.op("Concat", high, g.op("Neg", low), axis=-1)
    else:
        turned = g.op("Concat", g.op("Neg", high), low, axis=-1)
    return g.commuted("Add", g.commuted("Mul", x, cos), g.commuted("Mul", turned, sin))
