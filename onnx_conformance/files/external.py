"""Tensors whose data lies in another file.

A model of ordinary size is loaded whole. In a bigger one the large tensors stay external, and
each records its folder under the key `basepath`, so that it can be read wherever it is copied.
"""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from onnx import AttributeProto, GraphProto, ModelProto, TensorProto, helper, numpy_helper

from onnx_conformance.errors import UsageError
from onnx_conformance.files import limits
from onnx_conformance.files.disk import AnyPath, reading
from onnx_conformance.files.impostors import impostor
from onnx_conformance.walk import all_graphs, subgraphs

_CHUNK_BYTES = 16 * limits.MIB


@dataclass(frozen=True)
class Extent:
    """Where a tensor's bytes are."""

    folder: Path
    location: str
    offset: int
    length: int

    @property
    def file(self) -> Path:
        return self.folder / self.location

    def chunks(self) -> Iterator[bytes]:
        with reading(self.file) as file:
            file.seek(self.offset)
            for start in range(0, self.length, _CHUNK_BYTES):
                wanted = min(_CHUNK_BYTES, self.length - start)
                chunk = file.read(wanted)
                if len(chunk) < wanted:
                    raise UsageError(f"{self.file}: the external data is cut short (truncated)")
                yield chunk

    def read(self) -> bytes:
        return b"".join(self.chunks())


def all_tensors(model: ModelProto) -> Iterator[TensorProto]:
    """Initializers and attributes, in subgraphs and functions too."""
    for graph in _root_graphs(model):
        for nested in all_graphs(graph):
            yield from nested.initializer
            for sparse in nested.sparse_initializer:
                yield from (sparse.values, sparse.indices)
            for node in nested.node:
                yield from _attribute_tensors(node.attribute)
    for function in model.functions:
        yield from _attribute_tensors(function.attribute_proto)
        for node in function.node:
            yield from _attribute_tensors(node.attribute)


def _root_graphs(model: ModelProto) -> Iterator[GraphProto]:
    yield model.graph
    for function in model.functions:
        for node in function.node:
            yield from subgraphs(node)
    for training in model.training_info:
        yield from (training.initialization, training.algorithm)


def _attribute_tensors(attributes: Iterable[AttributeProto]) -> Iterator[TensorProto]:
    for attribute in attributes:
        if attribute.HasField("t"):
            yield attribute.t
        elif attribute.HasField("sparse_tensor"):
            yield from (attribute.sparse_tensor.values, attribute.sparse_tensor.indices)
        elif attribute.type == AttributeProto.TENSORS:
            yield from attribute.tensors


def is_external(tensor: TensorProto) -> bool:
    return tensor.data_location == TensorProto.EXTERNAL


def has_external_data(model: ModelProto) -> bool:
    return any(map(is_external, all_tensors(model)))


def stored_size(model: ModelProto) -> int:
    """About the bytes that the model takes on disk, external data included."""
    external = sum(extent_of(tensor).length for tensor in all_tensors(model) if is_external(tensor))
    return model.ByteSize() + external


def tensor_array(tensor: TensorProto) -> NDArray[Any]:
    """The values of any tensor of a loaded model, read from disk where it stayed there."""
    if is_external(tensor):
        data = extent_of(tensor).read()
        tensor = TensorProto(data_type=tensor.data_type, dims=tensor.dims, raw_data=data)
    return numpy_helper.to_array(tensor)


def extent_of(tensor: TensorProto) -> Extent:
    entries = _entries(tensor)
    if "basepath" not in entries:
        raise UsageError(
            f"the external data of tensor {tensor.name!r} is not loaded; "
            "pass the model's path, or load it with its data"
        )
    folder = Path(os.fsdecode(bytes.fromhex(entries["basepath"])))
    return Extent(folder, entries["location"], int(entries["offset"]), int(entries["length"]))


def point_at(tensor: TensorProto, location: str, offset: int, length: int) -> None:
    tensor.ClearField("raw_data")
    tensor.ClearField("external_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in (("location", location), ("offset", offset), ("length", length)):
        tensor.external_data.add(key=key, value=str(value))


def leave_on_disk(tensor: TensorProto, extent: Extent) -> None:
    point_at(tensor, extent.location, extent.offset, extent.length)
    # In hex, because protobuf strings are UTF-8 and a folder's name need not be.
    tensor.external_data.add(key="basepath", value=os.fsencode(extent.folder).hex())


def embed(tensor: TensorProto, extent: Extent) -> None:
    tensor.raw_data = extent.read()
    tensor.ClearField("external_data")
    tensor.ClearField("data_location")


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


def _entries(tensor: TensorProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in tensor.external_data}


def _checked_extent(tensor: TensorProto, path: AnyPath) -> Extent:
    entries = _entries(tensor)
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
    needed = _needed_bytes(tensor)
    if length is None:
        length = max(size - offset, 0) if needed is None else needed
    if size < limits.KIB or offset + length > size:
        with reading(file) as opened:
            description = impostor(opened.read(limits.KIB)) or ""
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


def _needed_bytes(tensor: TensorProto) -> int | None:
    """What the shape takes, or None for a type that is unknown or packs several to a byte."""
    if tensor.data_type not in helper.get_all_tensor_dtypes():
        return None
    dtype = helper.tensor_dtype_to_np_dtype(tensor.data_type)
    if dtype.hasobject or dtype.name.removeprefix("u").startswith(_PACKED_TYPES):
        return None
    return math.prod(tensor.dims) * dtype.itemsize


_PACKED_TYPES = ("int2", "int4", "float4_", "float6_")


def for_runtime(model: ModelProto) -> tuple[ModelProto, Path | None]:
    """The model as onnxruntime reads it, and the folder that its locations start from."""
    if not has_external_data(model):
        return model, None
    plain, tensors = _copy_with_external_tensors(model)
    extents = [extent_of(tensor) for tensor in tensors]
    folder = Path(os.path.commonpath([extent.folder for extent in extents]))
    for tensor, extent in zip(tensors, extents, strict=True):
        point_at(tensor, extent.file.relative_to(folder).as_posix(), extent.offset, extent.length)
    return plain, folder


def for_checker(model: ModelProto) -> ModelProto:
    """The model as onnx's checker takes it in memory: it looks for no location after a `#`."""
    if not has_external_data(model):
        return model
    plain, tensors = _copy_with_external_tensors(model)
    for tensor in tensors:
        extent = extent_of(tensor)
        point_at(tensor, "#checked_on_loading", extent.offset, extent.length)
    return plain


def _copy_with_external_tensors(model: ModelProto) -> tuple[ModelProto, list[TensorProto]]:
    copy = ModelProto()
    copy.CopyFrom(model)
    return copy, list(filter(is_external, all_tensors(copy)))
