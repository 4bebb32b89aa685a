"""Tensors whose data lies in another file.

A model of ordinary size is loaded whole. In a bigger one the large tensors stay external, and
each records its folder under the key `basepath`, so that it can be read wherever it is copied.
"""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import AttributeProto, GraphProto, ModelProto, TensorProto, helper, numpy_helper

from onnx_conformance.errors import UsageError
from onnx_conformance.files import limits
from onnx_conformance.files.disk import reading
from onnx_conformance.protos.walk import all_graphs, subgraphs

_CHUNK_BYTES = 16 * limits.MIB
_PACKED_TYPES = ("int2", "int4", "float4_", "float6_")
_ELEMENT_BYTES = {
    element_type: dtype.itemsize
    for element_type in helper.get_all_tensor_dtypes()
    if not (dtype := helper.tensor_dtype_to_np_dtype(element_type)).hasobject
    and not dtype.name.removeprefix("u").startswith(_PACKED_TYPES)
}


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

    def chunks(self, size: int = _CHUNK_BYTES) -> Iterator[bytes]:
        with reading(self.file) as file:
            file.seek(self.offset)
            for start in range(0, self.length, size):
                wanted = min(size, self.length - start)
                chunk = file.read(wanted)
                if len(chunk) < wanted:
                    raise UsageError(f"{self.file}: the external data is cut short (truncated)")
                yield chunk

    def read(self) -> bytes:
        return b"".join(self.chunks(max(self.length, 1)))  # Joining one chunk copies nothing.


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


def needed_bytes(tensor: TensorProto) -> int | None:
    """What the shape takes, or None for a type that is unknown or packs several to a byte."""
    size = _ELEMENT_BYTES.get(tensor.data_type)
    return None if size is None else size * prod(tensor.dims)


def loaded_size(model: ModelProto) -> int:
    """About the bytes of the tensors in memory. Asking protobuf would serialize them all.

    A tensor that is neither in memory nor at a known place is refused.
    """
    size = 0
    for tensor in all_tensors(model):
        if is_external(tensor):
            extent_of(tensor)
        else:
            size += needed_bytes(tensor) or prod(tensor.dims)
    return size


def stored_size(model: ModelProto) -> int:
    """About the bytes that the model takes on disk, external data included."""
    external = sum(extent_of(tensor).length for tensor in all_tensors(model) if is_external(tensor))
    return int(model.ByteSize()) + external


def tensor_array(tensor: TensorProto) -> NDArray[Any]:
    """The values of any tensor of a loaded model, read from disk where it stayed there."""
    if not is_external(tensor):
        return numpy_helper.to_array(tensor)
    data = extent_of(tensor).read()
    dtype = helper.tensor_dtype_to_np_dtype(tensor.data_type)
    if dtype.isbuiltin == 1:  # numpy's own types need no unpacking, and so no copies.
        return np.frombuffer(data, dtype.newbyteorder("<")).reshape(tuple(tensor.dims))
    return numpy_helper.to_array(
        TensorProto(data_type=tensor.data_type, dims=tensor.dims, raw_data=data)
    )


def mapped_array(tensor: TensorProto) -> NDArray[Any]:
    """An external tensor's values, which take memory only while they are in use."""
    extent, dtype = extent_of(tensor), helper.tensor_dtype_to_np_dtype(tensor.data_type)
    if extent.length != needed_bytes(tensor) or extent.offset % dtype.itemsize:
        return tensor_array(tensor)  # It is packed, or not aligned.
    return np.asarray(np.memmap(extent.file, dtype, "r", extent.offset, tuple(tensor.dims)))


def entries_of(tensor: TensorProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in tensor.external_data}


def extent_of(tensor: TensorProto) -> Extent:
    entries = entries_of(tensor)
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
    limits.require_memory(2 * extent.length)
    tensor.raw_data = extent.read()
    tensor.ClearField("external_data")
    tensor.ClearField("data_location")


def embed_all(model: ModelProto) -> None:
    for tensor in filter(is_external, all_tensors(model)):
        embed(tensor, extent_of(tensor))


def for_runtime(model: ModelProto) -> tuple[ModelProto, Path | None]:
    """The model as onnxruntime reads it, and the folder that its locations start from."""
    if not has_external_data(model):
        return model, None
    plain, tensors = _copy_with_external_tensors(model)
    extents = [extent_of(tensor) for tensor in tensors]
    # No folder holds two of Windows' drives, so only the one with most of the data is read from.
    drives = Counter[str]()
    for extent in extents:
        drives[extent.folder.drive] += extent.length
    [(drive, _)] = drives.most_common(1)
    folder = Path(os.path.commonpath([it.folder for it in extents if it.folder.drive == drive]))
    for tensor, it in zip(tensors, extents, strict=True):
        if it.folder.drive == drive:
            point_at(tensor, it.file.relative_to(folder).as_posix(), it.offset, it.length)
        else:
            embed(tensor, it)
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
    copy = deepcopy(model)
    return copy, list(filter(is_external, all_tensors(copy)))
