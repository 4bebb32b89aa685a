"""A model's inputs as the arrays of an `.npz` archive, and back.

A sequence's items are `name[0]`, `name[1]` and so on, and a map is `name.keys` and `name.values`.
An absent optional has no array, and an empty sequence an empty one.
"""

import io
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

USER_DEFINED = 2  # numpy's `isbuiltin` for the types of ml_dtypes.


def npz_bytes(inputs: Mapping[str, Any]) -> bytes:
    """Unlike `numpy.savez`, this takes any name and gives the same bytes on every run."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in _arrays(inputs):
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                np.save(entry, _storable(array))
    return buffer.getvalue()


def _arrays(inputs: Mapping[str, Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    for name, value in inputs.items():
        if isinstance(value, list) and value:
            yield from _arrays({f"{name}[{index}]": item for index, item in enumerate(value)})
        elif isinstance(value, dict):
            yield f"{name}.keys", np.asarray(list(value))
            yield f"{name}.values", np.asarray(list(value.values()))
        elif value is not None:
            yield name, np.asarray(value)


def _storable(array: NDArray[Any]) -> NDArray[Any]:
    """The format has no objects but pickles, and no names for bfloat16 and its like."""
    if array.dtype.isbuiltin == USER_DEFINED:
        return array.view(f"V{array.itemsize}")
    return array.astype(str) if array.dtype.hasobject else array


def regrouped(arrays: Mapping[str, NDArray[Any]], names: Sequence[str]) -> dict[str, Any]:
    """The values of the inputs that have these names, and the arrays that belong to none."""
    parts = {name: array for name, array in arrays.items() if name not in names}
    values = {name: arrays[name] if name in arrays else _taken(name, parts) for name in names}
    return {name: value for name, value in values.items() if value is not None} | parts


def _taken(name: str, parts: dict[str, NDArray[Any]]) -> Any:
    if name in parts or not any(it.startswith(name) for it in parts):
        return parts.pop(name, None)
    keys, values = f"{name}.keys", f"{name}.values"
    if keys in parts and values in parts and parts[keys].shape == parts[values].shape:
        return dict(zip(parts.pop(keys).flat, parts.pop(values).flat, strict=True))
    items = (_taken(f"{name}[{index}]", parts) for index in count())
    return list(takewhile(lambda it: it is not None, items)) or None
