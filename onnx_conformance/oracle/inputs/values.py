"""Fills one input with values of a given style."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from math import prod
from typing import Any

import numpy as np
from onnx import TensorProto, TypeProto

from onnx_conformance.oracle.execution.arrays import Array, is_float, limits_of
from onnx_conformance.oracle.inputs.dictionary import Dictionary
from onnx_conformance.oracle.inputs.intervals import Interval
from onnx_conformance.oracle.inputs.roles import Input
from onnx_conformance.oracle.operators import Use

rng = np.random.RandomState()  # Seeding this one costs a tenth of making another.

LARGEST_FLOAT = 1e12  # Its cube is still a float32.
LARGEST_HALF = 2e3  # A few dozen of them still sum to a float16.
_SUBNORMAL_HALF = 1e-5  # A quotient of it can be finite, although its reciprocal is not.
_MOST_DRAWN = 65_521  # Then they repeat. It is a prime, so that no axis is likely to be in step.


class Style(Enum):
    UNIT = auto()
    LARGE = auto()
    TIES = auto()  # Zeros, repeats, halves and the dictionary's entries.
    SMALL = auto()
    MIXED = auto()  # Each element has a magnitude of its own.
    POSITIVE = auto()  # Of few different values, so that the largest is tied too.
    NEGATIVE = auto()
    ZEROS = auto()
    TINY = auto()
    HUGE = auto()
    FEW = auto()  # A few entries that follow each other in the dictionary.
    SWEEP = auto()  # Turn by turn, all that the dictionary holds.


class Caution(IntEnum):
    """How plain the integers are. It is raised where the original rejects an input."""

    NONE = 0
    BITS = 1
    ONES = 2
    ZEROS = 3


_GRID = (0.0, 1.0, -1.0, 0.5, 0.0, -0.5, 2.0, -2.0, 1.5, 2.5, -3.0, 3.0, 6.0)
_ITEMS = (3, 2, 1, 9)  # The lengths of a sequence, by turns.
_NUMERALS = np.array(["0", "1", "2", "7"], object)
# For 32 bits and more, then for 16. 100 makes Exp overflow, and 1e-3 squared is near an epsilon.
_MAGNITUDES = {
    Style.LARGE: (100, 20),
    Style.SMALL: (1e-3, 1e-3),
    Style.TINY: (1e-7, 1e-2),
    Style.HUGE: (LARGEST_FLOAT / 1e3, LARGEST_HALF / 4),
}
_INTEGERS = {
    Style.UNIT: (0, 10),
    Style.SMALL: (-9, 10),
    Style.POSITIVE: (1, 10),
    Style.NEGATIVE: (-9, 0),
    Style.ZEROS: (0, 1),
    Style.TINY: (0, 2),
}
_CAUTIOUS_INTEGERS = {Caution.BITS: (0, 2), Caution.ONES: (1, 2), Caution.ZEROS: (0, 1)}
_PADS = {Style.TIES: (0, 2), Style.SMALL: (-1, 0), Style.MIXED: (-1, 3)}
_FROM_DICTIONARY = (Style.TIES, Style.FEW, Style.SWEEP)


@dataclass(frozen=True)
class Draw:
    """The circumstances in which one input is filled."""

    style: Style
    caution: Caution
    dictionary: Dictionary
    turn: int
    position: int
    """The input's place among the others."""
    longest: int
    """The size that a length may reach."""
    size_of: Callable[[int | str], int]
    """A dimension's size in this input; 0 where it is unknown."""

    @property
    def flag(self) -> bool:
        """Runs through all combinations of three inputs in eight turns."""
        return not (self.turn >> self.position % 3) & 1


def draw_value(it: Input, shape: tuple[int, ...], draw: Draw, kind: TypeProto | None) -> Any:
    match kind and kind.WhichOneof("value"):
        case "optional_type" if kind:
            is_absent = draw.style is Style.SMALL and draw.caution is Caution.NONE
            return None if is_absent else draw_value(it, shape, draw, kind.optional_type.elem_type)
        case "sequence_type" if kind:
            item = kind.sequence_type.elem_type
            return [
                draw_value(it, shape, draw, item) for _ in range(_ITEMS[draw.turn % len(_ITEMS)])
            ]
        case "map_type" if kind:
            has_words = kind.map_type.key_type == TensorProto.STRING
            keys = draw.dictionary.pool(np.dtype(object if has_words else np.int64)).tolist()
            return {key: draw_value(it, (), draw, None).item() for key in keys}
    if (it.use is Use.MASK or it.dtype.kind == "b") and draw.caution <= Caution.BITS:
        return _truths(shape, draw, it.use is Use.MASK).astype(it.dtype)
    count = prod(shape)
    values = confined(it, _elements(it, min(count, _MOST_DRAWN), draw))
    return (values if count <= _MOST_DRAWN else np.resize(values, count)).reshape(shape)


def confined(it: Input, values: Array) -> Array:
    """In the input's type and interval. Of those outside, a few go to its ends."""
    if it.dtype.hasobject:
        return values
    if it.interval != Interval() or it.dtype.itemsize < 4 or it.dtype.kind == "u":
        span = it.interval.within(it.dtype)
        outside = (values < span.low) | (values > span.high)
        if outside.any():
            values = np.where(
                outside, _inside(span, values).astype(it.dtype), values.astype(it.dtype)
            )
        if span.carrier is not None:
            values = values.astype(span.carrier)
    if it.use is Use.DIVISOR and not is_float(it.dtype):
        values = np.where(values == 0, min(max(3, it.interval.low), it.interval.high), values)
    return np.asarray(values, it.dtype)


def _inside(span: Interval, values: Array) -> Array:
    wide, width = values.astype(float), float(span.high) - float(span.low)
    # Mirrored at the end that it passed, or anywhere if that is outside too.
    step = np.abs(wide) * (rng.random_sample(wide.shape) > 0.25)
    step = np.where(step <= width, step, rng.random_sample(wide.shape) * width)
    return np.asarray(np.where(wide < span.low, span.low + step, span.high - step))


def _truths(shape: tuple[int, ...], draw: Draw, is_mask: bool) -> Array:
    """Each row is whole, padded on the right or on the left, has holes, or is nearly empty."""
    if prod(shape) <= 1 and not is_mask:
        return np.full(shape, draw.flag)
    width = shape[-1] if shape else 1
    places = np.arange(prod(shape)).reshape(shape) % max(width, 1)
    padding = rng.randint(1, max(width, 2), (*shape[:-1], 1)[: len(shape)]) * (width > 1)
    match draw.style:
        case Style.LARGE:
            return np.asarray(places < width - padding)
        case Style.TIES:
            return np.asarray(places >= padding)
        case Style.TINY:
            return np.asarray(np.arange(prod(shape)).reshape(shape) == 0)
        case Style.SMALL | Style.ZEROS:
            return np.full(shape, draw.style is Style.SMALL)
    sure, share = (0, 0.8) if draw.style is Style.UNIT and is_mask else (padding, 0.5)
    return np.asarray((rng.random_sample(shape) < share) | ((places == sure) & is_mask))


def _elements(it: Input, count: int, draw: Draw) -> Array:
    if it.dtype.hasobject:
        if draw.caution:
            return np.asarray(rng.choice(_NUMERALS, count))
        return _entries(it, count, draw)
    if not is_float(it.dtype):
        return _integers(it, count, draw)
    match it.use:
        case Use.RATIO:
            return np.zeros(count) if draw.style is Style.TIES else rng.uniform(0.1, 0.9, count)
        case Use.SCALE:
            return 2 ** rng.uniform(-6, 1, count)
        case Use.COUNT if not draw.caution:
            return rng.uniform(0.5, 1.25, count)
        case Use.DATA | Use.DIVISOR:
            return _floats(it, count, draw)
    return _integers(it, count, draw)


def _entries(it: Input, count: int, draw: Draw) -> Array:
    pool = draw.dictionary.pool(it.dtype)
    if draw.style is Style.SWEEP:
        places = np.arange(count) + (draw.turn + draw.position) * count
        return np.asarray(
            pool[(places if count < len(pool) else rng.permutation(count)) % len(pool)]
        )
    entries = len(draw.dictionary.words if it.dtype.hasobject else draw.dictionary.numbers) + 1
    if draw.style is Style.FEW:
        start = rng.randint(min(entries, len(pool)))
        pool = np.append(pool[start : start + rng.randint(1, 4)], pool[rng.randint(len(pool))])
    elif not it.dtype.hasobject:
        marks = pool[:entries][np.abs(pool[:entries].astype(float)) < 1e6]
        pool = np.concatenate([marks, marks, np.abs(_GRID) if it.dtype.kind == "u" else _GRID])
    return np.asarray(pool[rng.randint(len(pool), size=count)])


def _floats(it: Input, count: int, draw: Draw) -> Array:
    if draw.style in _FROM_DICTIONARY:
        values = _entries(it, count, draw).astype(float)
        return np.where(np.abs(values) <= largest_float(it), values, 0)
    if draw.style is Style.POSITIVE or draw.caution > Caution.BITS:
        levels = rng.random_sample(3) * 0.6 + (0.05, 0.7, 1.5)
        return levels[rng.randint(3, size=count)]
    values, is_narrow = rng.standard_normal(count), it.dtype.itemsize <= 2
    if count:  # Even a scalar then takes both signs, and its style's magnitude.
        values[0] = (abs(values[0]) + 0.1) * (1 if draw.flag else -1)
    match draw.style:
        case Style.MIXED:
            return values * 10 ** rng.uniform(*((-3, 2) if is_narrow else (-6, 4)), count)
        case Style.LARGE:  # Surely so, and on both sides.
            values[:2] = (np.abs(values[:2]) + 1) * np.sign(values[:1]) * (1, -1)[:count]
        case Style.NEGATIVE:
            return -np.abs(values)
        case Style.ZEROS:
            return np.zeros(count)
        case Style.TINY if it.use is Use.DIVISOR and it.dtype == np.float16:
            return values * _SUBNORMAL_HALF
    return values * _MAGNITUDES.get(draw.style, (1, 1))[is_narrow]


def largest_float(it: Input) -> float:
    """Past it, nearly any arithmetic overflows. Only a value that a node looks for lies beyond."""
    return LARGEST_HALF if it.dtype == np.float16 else LARGEST_FLOAT


def _integers(it: Input, count: int, draw: Draw) -> Array:
    style, bound = draw.style, min(filter(None, map(draw.size_of, it.bounds)), default=0)
    if it.use is Use.AXES:
        if draw.caution or not draw.turn:
            return np.arange(count)
        axes = rng.permutation(max(count, rng.randint(1, 5)))[:count]  # They may not repeat.
        return axes if draw.turn % 2 else -1 - axes
    if it.use is Use.INDEX and draw.caution <= (Caution.BITS if bound else Caution.NONE):
        bound = bound or 2
        if style is Style.UNIT and count <= bound <= 2**16:  # A Scatter wants no repeats.
            return rng.permutation(bound)[:count]
        if style in (Style.ZEROS, Style.HUGE, Style.NEGATIVE) and not draw.caution:
            return np.full(count, {Style.ZEROS: 0, Style.HUGE: bound - 1}.get(style, -1))
        return rng.randint(-bound if style is Style.MIXED and not draw.caution else 0, bound, count)
    if draw.caution:
        return rng.randint(*_CAUTIOUS_INTEGERS[draw.caution], count)
    match it.use:
        case Use.PARTS if count:
            return rng.multinomial(bound or count, np.full(count, 1 / count))
        case Use.SHAPE:
            return np.roll(np.where(np.arange(count), 1, -1), draw.turn)
        case Use.LENGTH:
            lengths = rng.randint(1, draw.longest + 1, count)
            lengths[:1] = draw.longest if style is Style.UNIT else 1 + draw.turn % draw.longest
            return lengths
        case Use.PADS:
            return rng.randint(*_PADS.get(style, (1, 5)), count)
        case Use.COUNT:
            return rng.randint(*((0, 2) if style is Style.TIES else (1, 5)), count)
    return _plain_integers(it, count, draw)


def _plain_integers(it: Input, count: int, draw: Draw) -> Array:
    if draw.style in _FROM_DICTIONARY:
        return _entries(it, count, draw)
    if draw.style in _INTEGERS:
        return rng.randint(*_INTEGERS[draw.style], count)
    # The lowest integer is left out: divided by -1, it kills onnxruntime.
    limits = limits_of(it.dtype)
    low, high = int(limits.min) + (limits.min < 0), int(limits.max)
    wide = np.uint64 if it.dtype == np.uint64 else np.int64
    values = rng.randint(high // 2 if draw.style is Style.HUGE else low, high + 1, count, wide)
    if draw.style is Style.MIXED:
        return np.asarray(values >> rng.randint(limits.bits, size=count).astype(wide))
    ends = (high, low)[: count - 1] if draw.style is Style.LARGE else ()
    values[count - len(ends) :] = ends
    return values
