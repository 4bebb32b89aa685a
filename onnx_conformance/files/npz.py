"""Writes a model's inputs as an `.npz` archive."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def npz_bytes(inputs: Mapping[str, Any]) -> bytes:
    """Unlike `numpy.savez`, this takes any name and gives the same bytes on every run."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in _arrays(inputs):
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as entry:
                np.save(entry, array.astype(str) if array.dtype.hasobject else array)
    return buffer.getvalue()


def _arrays(inputs: Mapping[str, Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """A sequence's items are stored as `name[0]`, `name[1]` and so on."""
    for name, value in inputs.items():
        if isinstance(value, list):
            yield from _arrays({f"{name}[{index}]": item for index, item in enumerate(value)})
        elif value is not None:
            yield name, np.asarray(value)
