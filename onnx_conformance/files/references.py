"""Holds a model's references to external data against the files in its folder."""

import os
from pathlib import Path

from onnx import ModelProto, TensorProto

from onnx_conformance.errors import UsageError
from onnx_conformance.files import limits
from onnx_conformance.files.disk import AnyPath, reading
from onnx_conformance.files.external import (
    Extent,
    all_tensors,
    embed,
    entries_of,
    is_external,
    leave_on_disk,
    needed_bytes,
)
from onnx_conformance.files.signatures import other_format


def resolve_external_data(model: ModelProto, path: AnyPath, own_size: int) -> frozenset[Path]:
    """Check every reference of a model just read, and load what fits. Returns the data files."""
    found = [(t, _checked_extent(t, path)) for t in all_tensors(model) if is_external(t)]
    fits = own_size + sum(extent.length for _, extent in found) <= limits.IN_MEMORY_BYTES
    room = limits.IN_MEMORY_BYTES - own_size
    for tensor, extent in sorted(found, key=lambda pair: pair[1].length):
        if fits or extent.length <= min(limits.SMALL_TENSOR_BYTES, room):
            embed(tensor, extent)
            room -= extent.length
        else:
            leave_on_disk(tensor, extent)
    return frozenset(extent.file for _, extent in found)


def _checked_extent(tensor: TensorProto, path: AnyPath) -> Extent:
    entries = entries_of(tensor)
    location = entries.get("location", "")
    subject = f"{path}: the external data {location!r} of tensor {tensor.name!r}"
    folder, file = _find_data_file(Path(path), location, subject)
    try:
        offset = int(entries.get("offset") or 0)
        length = int(entries["length"]) if entries.get("length") else None
    except ValueError:
        raise UsageError(f"{subject} has an offset or length that is not a number") from None
    if offset < 0 or (length or 0) < 0:
        raise UsageError(f"{subject} has a negative offset or length")

    size = file.stat().st_size
    needed = needed_bytes(tensor)
    if length is None:
        length = max(size - offset, 0) if needed is None else needed
    if size < limits.KIB or offset + length > size:
        with reading(file) as opened:
            description = other_format(opened.read(limits.KIB)) or ""
        if "not the file itself" in description:
            raise UsageError(f"{subject} is {description}")
    if offset + length > size:
        raise UsageError(
            f"{subject} is cut short (truncated): it has {size:,} of {offset + length:,} bytes"
        )
    if needed is not None and length != needed:
        raise UsageError(f"{subject} has {length:,} bytes, but its shape needs {needed:,}")
    return Extent(folder, file.relative_to(folder).as_posix(), offset, length)


def _find_data_file(path: Path, location: str, subject: str) -> tuple[Path, Path]:
    """The real folder of the model, and the real file in it."""
    if not location or not isinstance(location, str) or "\0" in location:
        raise UsageError(f"{subject} has no usable location")
    beside = Path(os.path.realpath(path.parent))
    # A download cache links both the model and its data into one other folder.
    behind_link = Path(os.path.realpath(path)).parent
    spellings = (location, location.replace("\\", "/"))
    candidates = [Path(os.path.realpath(f / s)) for f in (beside, behind_link) for s in spellings]
    file = next(filter(os.path.exists, candidates), candidates[0])
    folder = next((f for f in (beside, behind_link) if file.is_relative_to(f)), None)
    if folder is None:
        raise UsageError(f"{subject} lies outside the model's folder")
    if not os.path.isfile(file):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        raise UsageError(f"{subject} is missing; it belongs in the model's folder")
    return folder, file
