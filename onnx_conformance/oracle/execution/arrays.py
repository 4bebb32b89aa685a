"""Small facts about the values that models take and give."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DType = np.dtype[Any]
_CHEAP_TO_COPY = 2**20  # Bytes; larger arrays are compared in place.


@cache
def is_float(dtype: DType) -> bool:
    return "float" in dtype.name


def holds_floats(value: object) -> bool:
    return isinstance(value, np.ndarray) and is_float(value.dtype)


def holds_integers(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "iu"


def limits_of(dtype: DType) -> Any:
    """numpy's `finfo` or `iinfo`, for the types that it lacks too."""
    describe: Any = ml_dtypes.finfo if is_float(dtype) else ml_dtypes.iinfo
    return describe(dtype)


@cache
def rounding_unit(dtype: DType) -> float:
    """The relative spacing of a float type; 0 for the exact types."""
    return float(limits_of(dtype).eps) if is_float(dtype) else 0.0


@cache
def smallest_normal(dtype: DType) -> float:
    return float(limits_of(dtype).tiny) if is_float(dtype) else 0.0


def leaves(value: Any, label: str = "") -> Iterator[tuple[str, Array]]:
    """The tensors in a tensor, sequence, map or optional, each with the path to it."""
    if isinstance(value, list):
        for position, item in enumerate(value):
            yield from leaves(item, f"{label}[{position}]")
    elif isinstance(value, dict):
        keys = sorted(value)
        yield f"{label}.keys", np.array(keys, dtype=object)
        values = np.array([value[key] for key in keys])
        yield f"{label}.values", values.astype(np.float32) if is_float(values.dtype) else values
    elif value is not None:
        yield label, value


def layout(value: Any) -> list[tuple[str, tuple[int, ...]]]:
    return [(label, leaf.shape) for label, leaf in leaves(value)]


def is_like(first: Array, second: Any) -> bool:
    """Whether `second` is a tensor of the same shape and type."""
    return (
        isinstance(second, np.ndarray)
        and first.dtype == second.dtype
        and first.shape == second.shape
    )


def identical(first: Any, second: Any) -> bool:
    """Whether two values are tensors with the same bytes."""
    if not isinstance(first, np.ndarray) or not is_like(first, second):
        return False
    if first.nbytes > _CHEAP_TO_COPY and not first.dtype.hasobject and first.itemsize <= 8:
        bits = f"u{first.itemsize}"
        return bool(np.array_equal(first.view(bits), second.view(bits)))
    return bool(first.tobytes() == second.tobytes())


def any_float(test: Callable[[Array], Array], value: Any) -> bool:
    return any(test(leaf).any() for _, leaf in leaves(value) if holds_floats(leaf))


def all_finite(value: Any) -> bool:
    return all(np.isfinite(leaf).all() for _, leaf in leaves(value) if is_float(leaf.dtype))


def is_all_nan(value: Any) -> bool:
    """Whether there are elements, and NaN is all that they hold."""
    filled = [leaf for _, leaf in leaves(value) if leaf.size]
    return bool(filled) and all(is_float(leaf.dtype) and np.isnan(leaf).all() for leaf in filled)


def distance(first: Array, second: Array) -> Array:
    """Element by element: 0 where both are the same or both NaN, infinite where only one is NaN."""
    if first.dtype.kind in "OU":
        return np.where(first == second, 0.0, 1.0)
    wide_first, wide_second = first.astype(np.float64), second.astype(np.float64)
    gap = np.abs(wide_first - wide_second)
    if not is_float(first.dtype):  # float64 cannot tell large neighbouring integers apart.
        return np.where(first == second, 0.0, np.maximum(gap, 1))
    same = (wide_first == wide_second) | (np.isnan(wide_first) & np.isnan(wide_second))
    return np.where(same, 0.0, np.where(np.isnan(gap), np.inf, gap))


def relative_gap(first: Any, second: Any) -> float:
    """The norm of the difference over that of the first; infinite where they cannot be compared."""
    if not isinstance(first, np.ndarray) or not is_like(first, second):
        return np.inf
    if identical(first, second):
        return 0.0
    gap, size = (
        float(np.linalg.norm(it.ravel())) for it in (distance(first, second), magnitude(first))
    )
    return gap / size if size else np.inf * gap if gap else 0.0


def magnitude(array: Array) -> Array:
    """Absolute values in float64, with 0 for whatever is not a finite float."""
    if not is_float(array.dtype):
        return np.zeros(array.shape)
    size = np.abs(array.astype(np.float64))
    return np.where(np.isfinite(size), size, 0.0)
