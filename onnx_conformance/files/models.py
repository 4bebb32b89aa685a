"""Loads and saves whole models."""

import filecmp
import os
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import BinaryIO

from google.protobuf.message import EncodeError
from onnx import GraphProto, ModelProto, TensorProto

from onnx_conformance.errors import UsageError
from onnx_conformance.files import external, formats, limits
from onnx_conformance.files.disk import (
    AnyPath,
    draft_beside,
    read_bytes,
    rename,
    safe_name,
    write_atomically,
    writing,
)
from onnx_conformance.files.references import resolve_external_data
from onnx_conformance.protos.walk import subgraphs

_FIRST_IR_WITH_OPSETS = 3
_SMALLEST_EXTERNAL_TENSOR = limits.KIB
_PAGE_BYTES = 4 * limits.KIB


@dataclass(frozen=True)
class ModelFile:
    model: ModelProto
    size: int
    """Bytes on disk, with the data files."""
    data_files: frozenset[Path]


def load_model(path: AnyPath, *, require_opset: bool = True) -> ModelProto:
    """Read a model in any encoding, with its external data."""
    return read_model(path, require_opset=require_opset).model


def read_model(path: AnyPath, *, require_opset: bool = True) -> ModelFile:
    """Read a model, and say how it was stored.

    A file cut just behind its graph parses, but imports no opset. An optimizer can also leave
    it so; `require_opset=False` lets that through, to be judged as a fault.
    """
    advice = " for one protobuf file; a bigger model needs external data"
    data = read_bytes(path, limits.MAX_PROTOBUF_BYTES, advice)
    limits.require_memory(len(data))
    model, size = formats.decode_model(data, path), len(data)
    del data
    if not model.HasField("graph"):
        raise UsageError(f"{path}: it holds no graph: it is cut short, or not an ONNX model")
    if require_opset and model.ir_version >= _FIRST_IR_WITH_OPSETS and not model.opset_import:
        raise UsageError(f"{path}: it imports no opset: it is incomplete or cut short (truncated)")
    if _depth(model.graph) > limits.MAX_SUBGRAPH_DEPTH:
        raise UsageError(f"{path}: {formats.TOO_DEEP}")
    data_files = resolve_external_data(model, path, size)
    return ModelFile(model, size + sum(file.stat().st_size for file in data_files), data_files)


def _depth(graph: GraphProto) -> int:
    return max((1 + _depth(inner) for node in graph.node for inner in subgraphs(node)), default=0)


def save_model(model: ModelProto, path: AnyPath, *, external_data: bool = False) -> list[Path]:
    """Write a model atomically, encoded as its extension says. Returns the files written.

    Large tensors go to a data file beside it where `external_data` asks for it, and where the
    model is too big for memory or for one file.
    """
    target = Path(path)
    if not external_data and not external.has_external_data(model):
        # Protobuf's error would not tell a lack of memory from a model over 2 GB.
        limits.require_memory(2 * min(external.loaded_size(model), limits.MAX_PROTOBUF_BYTES))
        with suppress(EncodeError):  # It is over 2 GB.
            write_atomically(path, formats.encode_model(model, path), durable=target.exists())
            return [target]
    return _save_with_data_file(model, target)


def _save_with_data_file(model: ModelProto, target: Path) -> list[Path]:
    """The data goes under a name that no model uses yet, so the last rename switches both."""
    limits.require_memory(external.loaded_size(model))
    skeleton = deepcopy(model)
    with writing(target), draft_beside(target) as (draft, file):
        with file:
            placed = [
                (tensor, place)
                for tensor in external.all_tensors(skeleton)
                if (place := _append(tensor, file))
            ]
            file.flush()
            os.fsync(file.fileno())
        data_file = _name_for_data(draft, target)
        for tensor, (offset, length) in placed:
            external.point_at(tensor, data_file.name, offset, length)
        try:
            data = formats.encode_model(skeleton, target)
        except EncodeError:
            raise UsageError(f"{target}: the model is over 2 GB without its raw tensors") from None
        is_new = bool(placed) and not data_file.exists()
        if is_new:
            rename(draft, data_file)
        try:
            write_atomically(target, data, durable=True)
        except BaseException:
            if is_new and not _holds(target, data):  # Ctrl-C can also come after the rename.
                data_file.unlink()
            raise
    return [target, data_file] if placed else [target]


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data


def _append(tensor: TensorProto, file: BinaryIO) -> tuple[int, int] | None:
    """Write a large tensor's data, and return its offset and length."""
    if external.is_external(tensor):
        chunks = external.extent_of(tensor).chunks()
    elif len(data := tensor.raw_data) >= _SMALLEST_EXTERNAL_TENSOR:
        chunks = iter([data])
    else:
        return None
    offset = file.tell()
    for chunk in chunks:
        if file.tell() == offset:
            # Runtimes map big tensors into memory, which takes an offset on a page's boundary.
            offset += file.write(bytes(-offset % (_PAGE_BYTES if len(chunk) >= limits.MIB else 64)))
        file.write(chunk)
    return offset, file.tell() - offset


def _name_for_data(draft: Path, target: Path) -> Path:
    """A name that is free or holds the same bytes: another model may read any other file."""
    usable = target.name.isprintable() and len(target.name.encode()) < 200
    stem = target.name if usable and not target.name.startswith("#") else safe_name(target.name)
    stem = stem.replace("..", "_").replace("\\", "_")
    files = (target.with_name(f"{stem}.{n}.data" if n else f"{stem}.data") for n in count())
    return next(
        file
        for file in files
        if not file.is_symlink() and (not file.exists() or filecmp.cmp(draft, file, shallow=False))
    )
