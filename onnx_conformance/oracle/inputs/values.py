"""Fills one input with values of a given style."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from math import prod
from typing import Any

import numpy as np
from onnx import TensorProto, TypeProto, helper

from onnx_conformance.oracle.execution.arrays import Array, DType, is_float, limits_of
from onnx_conformance.oracle.inputs.roles import Kind, Role


class Style(Enum):
    UNIT = auto()
    LARGE = auto()
    TIES = auto()  # Zeros, repeats, halves and the constants that the input meets.
    SMALL = auto()
    MIXED = auto()  # Each element has a magnitude of its own.
    POSITIVE = auto()  # Of few different values, so that the largest is tied too.


class Caution(IntEnum):
    """How plain the integers are. It is raised where the original rejects an input."""

    NONE = 0
    BITS = 1
    ONES = 2
    ZEROS = 3


_GRID = (0.0, 1.0, -1.0, 0.5, 0.0, -0.5, 2.0, -2.0, 1.5, 2.5, -3.0, 3.0, 6.0)
_WORDS = ("", "a", "A", "b", "the cat", "The Dog", " é ", "0", "1", "-2.5")
_NUMERALS = ("0", "1", "2", "7")
_PADS = {Style.TIES: (0, 2), Style.SMALL: (-1, 0), Style.MIXED: (-1, 3)}
# Past 2^24 and 2^31, yet far enough from the type's ends that a sum does not wrap.
_LARGE_INTEGER_BITS = {1: 8, 2: 13, 4: 27, 8: 35}


@dataclass(frozen=True)
class Draw:
    """The circumstances in which one input is filled."""

    rng: np.random.RandomState
    style: Style
    caution: Caution
    turn: int
    """Counts the inputs that were accepted before this one."""
    position: int
    """The input's place among the model's."""
    longest: int
    """The size that a length may reach."""
    size_of: Callable[[int | str], int]
    """A dimension's size in this input; 0 where it is unknown."""

    @property
    def flag(self) -> bool:
        """Runs through all combinations of three inputs in eight turns."""
        return not (self.turn >> self.position % 3) & 1


def draw_value(kind: TypeProto, shape: tuple[int, ...], role: Role, draw: Draw) -> Any:
    match kind.WhichOneof("value"):
        case "optional_type":
            absent = draw.style is Style.SMALL and draw.caution is Caution.NONE
            return None if absent else draw_value(kind.optional_type.elem_type, shape, role, draw)
        case "sequence_type":
            item = kind.sequence_type.elem_type
            return [draw_value(item, shape, role, draw) for _ in range(3 - draw.turn % 2)]
        case "map_type":
            has_words = kind.map_type.key_type == TensorProto.STRING
            known = role.words if has_words else map(int, role.landmarks)
            keys = (*known, *(_WORDS[1:4] if has_words else range(3)))
            return {k: draw_value(kind.map_type.value_type, (), role, draw).item() for k in keys}
    dtype = helper.tensor_dtype_to_np_dtype(kind.tensor_type.elem_type)
    if role.kind is Kind.MASK and dtype != np.bool_ and shape and draw.caution <= Caution.BITS:
        return _mask(shape, draw).astype(dtype)
    return _elements(dtype, prod(shape), role, draw).astype(dtype).reshape(shape)


def largest_safe(dtype: DType, role: Role) -> float:
    """The magnitude up to which an integer input leaves every result defined."""
    if role.may_overflow and dtype.itemsize in _LARGE_INTEGER_BITS:
        return float(2 ** _LARGE_INTEGER_BITS[dtype.itemsize])
    return np.inf


def _mask(shape: tuple[int, ...], draw: Draw) -> Array:
    """Each row keeps something: it is whole, padded on the right or the left, or has holes."""
    places = np.broadcast_to(np.arange(shape[-1]), shape)
    padding = draw.rng.randint(1, max(shape[-1], 2), (*shape[:-1], 1)) * (shape[-1] > 1)
    match draw.style:
        case Style.LARGE:
            return places < shape[-1] - padding
        case Style.TIES:
            return places >= padding
        case Style.SMALL:
            return places >= 0
    sure, share = (0, 0.8) if draw.style is Style.UNIT else (padding, 0.5)
    return np.where(places == sure, True, draw.rng.random_sample(shape) < share)


def _elements(dtype: DType, count: int, role: Role, draw: Draw) -> Array:
    if dtype.hasobject:
        words = role.words if role.words and draw.turn % 2 == 0 else (*role.words, *_WORDS)
        return draw.rng.choice(np.array(_NUMERALS if draw.caution else words, object), count)
    if dtype == np.bool_:
        truths = draw.rng.random_sample(count) < 0.5
        truths[:1] = draw.flag
        return truths
    if is_float(dtype) and role.kind in (Kind.DATA, Kind.DIVISOR):
        return _within(dtype, _floats(dtype, count, role, draw))
    if is_float(dtype) and role.kind is Kind.RATIO:
        return np.zeros(count) if draw.style is Style.TIES else draw.rng.uniform(0.1, 0.9, count)
    if is_float(dtype) and role.kind is Kind.SCALE:
        return 2 ** draw.rng.uniform(-6, 1, count)
    if is_float(dtype) and role.kind is Kind.COUNT and not draw.caution:
        return draw.rng.uniform(0.5, 1.25, count)
    return _within(dtype, _integers(dtype, count, role, draw))


def _floats(dtype: DType, count: int, role: Role, draw: Draw) -> Array:
    if draw.style is Style.TIES:
        return _ties(count, role, draw)
    if draw.style is Style.POSITIVE or draw.caution > Caution.BITS:
        levels = draw.rng.random_sample(3) * 0.6 + (0.05, 0.7, 1.5)
        return levels[draw.rng.randint(3, size=count)]
    values = draw.rng.standard_normal(count)
    if count:  # Even a scalar then takes both signs, and its style's magnitude.
        values[0] = (abs(values[0]) + 0.1) * (1 if draw.flag else -1)
    if draw.style is Style.MIXED:
        low, high = (-6, 4) if dtype.itemsize > 2 else (-3, 2)
        return values * 10 ** draw.rng.uniform(low, high, count)
    if draw.style is Style.LARGE:
        return values * (100 if dtype.itemsize > 2 else 20)
    return values * 1e-3 if draw.style is Style.SMALL else values


def _ties(count: int, role: Role, draw: Draw) -> Array:
    marks = [0.0, *(mark for mark in role.landmarks if abs(mark) < 1e6)]
    pool = np.array([*marks, *marks, *_GRID])
    values = pool[draw.rng.randint(len(pool), size=count)]
    # Zero and each landmark take a place for sure, in turns where there is little room.
    places = draw.rng.permutation(min(count, 64))[: min(len(marks), (count + 1) // 2)]
    values[places] = [marks[(draw.turn + n) % len(marks)] for n in range(len(places))]
    return values


def _integers(dtype: DType, count: int, role: Role, draw: Draw) -> Array:
    rng, style = draw.rng, draw.style
    bound = min(filter(None, map(draw.size_of, role.bounds)), default=0)
    if role.kind is Kind.AXES:
        return np.arange(count) + (0 if draw.caution else (0, 1, -count, -count - 1)[draw.turn % 4])
    if role.kind is Kind.PARTS and not draw.caution and count:
        return rng.multinomial(bound or count, np.full(count, 1 / count))
    if role.kind is Kind.SLOT and draw.caution <= Caution.BITS:
        return np.resize(rng.permutation(bound or count), count)
    if role.kind is Kind.INDEX and draw.caution <= (Caution.BITS if bound else Caution.NONE):
        bound = bound or 2
        return rng.randint(-bound if style is Style.MIXED and not draw.caution else 0, bound, count)
    if role.kind is Kind.SHAPE and not draw.caution:
        return np.roll(np.where(np.arange(count), 1, -1), draw.turn)
    if draw.caution:
        ranges = {Caution.BITS: (0, 2), Caution.ONES: (1, 2), Caution.ZEROS: (0, 1)}
        return rng.randint(*ranges[draw.caution], count)
    if role.kind is Kind.LENGTH:
        lengths = rng.randint(1, draw.longest + 1, count)
        lengths[:1] = draw.longest if style is Style.UNIT else 1 + draw.turn % draw.longest
        return lengths
    if role.kind is Kind.MASK:
        return np.ones(count)
    if role.kind is Kind.PADS:
        return rng.randint(*_PADS.get(style, (1, 5)), count)
    if role.kind is Kind.COUNT:
        return rng.randint(*((0, 2) if style is Style.TIES else (1, 5)), count)
    values = _plain_integers(dtype, count, role, draw)
    return np.where(values == 0, 3, values) if role.kind is Kind.DIVISOR else values


def _plain_integers(dtype: DType, count: int, role: Role, draw: Draw) -> Array:
    rng, bits = draw.rng, _LARGE_INTEGER_BITS.get(dtype.itemsize, 8)
    if draw.style is Style.LARGE and dtype.kind in "iu" and not role.may_overflow:
        return _whole_range(dtype, count, draw)
    match draw.style:
        case Style.TIES:
            values = _ties(count, role, draw).astype(np.int64)
        case Style.LARGE:
            values = rng.randint(2 ** (bits - 2), 2**bits, count) * rng.choice((-1, 1), count)
        case Style.MIXED:
            values = (2 ** rng.uniform(0, bits, count)).astype(int) * rng.choice((-1, 1), count)
        case Style.POSITIVE:
            values = rng.randint(1, 10, count)
        case Style.SMALL:
            values = rng.randint(-2, 3, count)
        case Style.UNIT:
            values = rng.randint(-9, 10, count)
    if dtype.itemsize == 1 and draw.style is Style.LARGE:
        values = rng.randint(-128, 128, count) + (128 if dtype.name.startswith("u") else 0)
    return np.abs(values) if dtype.name.startswith("u") else values


def _whole_range(dtype: DType, count: int, draw: Draw) -> Array:
    limits = np.iinfo(dtype)
    values = draw.rng.randint(limits.min, limits.max, count, dtype)
    ends = (limits.max, limits.min)[: count - 1]
    values[count - len(ends) :] = ends
    return values


def _within(dtype: DType, values: Array) -> Array:
    if values.dtype == dtype or (dtype.itemsize >= 4 and dtype.kind != "u"):
        return values
    limits = limits_of(dtype)
    return np.clip(values, float(limits.min), float(limits.max))
