"""Moves a heavy model's weights to a temporary file, so that the model can be copied and sent."""

import hashlib
import mmap
from contextlib import ExitStack, suppress
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir, mkdtemp
from typing import Self

import numpy as np
from google.protobuf.message import EncodeError
from onnx import ModelProto, TensorProto

from onnx_conformance.files import external, limits
from onnx_conformance.files.disk import writing
from onnx_conformance.files.external import Extent
from onnx_conformance.files.models import load_model, save_model
from onnx_conformance.files.termination import unwinding_on_termination
from onnx_conformance.protos.walk import all_graphs

_FILE = "weights.data"


class WeightStash(ExitStack):
    """Holds weights until it is closed, or the process is told to end.

    Equal tensors are stored once, and get equal protos.
    """

    def __init__(self) -> None:
        super().__init__()
        self._extents: dict[bytes, Extent] = {}

    def __enter__(self) -> Self:
        self.enter_context(unwinding_on_termination())
        return self

    def adopt(self, model: ModelProto) -> ModelProto:
        """A caller's model as `load_model` would give it: itself, unless it is over 2 GB."""
        if external.loaded_size(model) < limits.MAX_PROTOBUF_BYTES // 2:
            return model
        with suppress(EncodeError):
            if model.ByteSize() <= limits.MAX_PROTOBUF_BYTES:
                return model
        path = Path(mkdtemp(dir=self._folder), "model.onnx")
        save_model(model, path, external_data=True)
        return load_model(path, require_opset=False)

    def lighten(self, model: ModelProto) -> ModelProto:
        """A copy whose large tensors are external; the model itself where it is light."""
        if external.loaded_size(model) < limits.HEAVY_BYTES:
            return model
        model = self.adopt(model)
        limits.release_memory()
        extents = [self._store(tensor) for tensor in _large_tensors(model)]
        # A message keeps the memory of its cleared fields for as long as it lives.
        light: ModelProto = ModelProto.FromString(_serialized_with(extents, model))
        limits.release_memory()
        return light

    @cached_property
    def _folder(self) -> Path:
        with writing(gettempdir()):
            # A virus scanner that holds the file on Windows should not cost the verdict.
            folder = TemporaryDirectory(prefix="onnx-conformance-", ignore_cleanup_errors=True)
            return Path(self.enter_context(folder)).resolve()

    def _store(self, tensor: TensorProto) -> Extent | None:
        """None for a malformed tensor, which stays as it is for the checker to see."""
        data = _bytes_of(tensor)
        if len(data) != external.needed_bytes(tensor):
            return None
        digest = hashlib.sha256(data).digest()
        if digest not in self._extents:
            with writing(path := self._folder / _FILE), path.open("ab") as file:
                file.write(bytes(-file.tell() % mmap.PAGESIZE))  # Runtimes map whole pages.
                self._extents[digest] = Extent(self._folder, _FILE, file.tell(), len(data))
                file.write(data)
        return self._extents[digest]


def _serialized_with(extents: list[Extent | None], model: ModelProto) -> bytes:
    limits.require_memory(external.loaded_size(model))  # Protobuf may crash in a failed copy.
    copy = deepcopy(model)
    for tensor, extent in zip(_large_tensors(copy), extents, strict=True):
        if extent is not None:
            tensor.ClearField("float_data")
            external.leave_on_disk(tensor, extent)
    return bytes(copy.SerializeToString())


def _large_tensors(model: ModelProto) -> list[TensorProto]:
    """Initializers and Constant nodes: other attributes must travel with their nodes."""
    graphs = list(all_graphs(model.graph))
    constants = (node for graph in graphs for node in graph.node if node.op_type == "Constant")
    tensors = [tensor for graph in graphs for tensor in graph.initializer]
    tensors += [it.t for node in constants for it in node.attribute if it.HasField("t")]
    return [
        tensor
        for tensor in tensors
        if not external.is_external(tensor)
        and (external.needed_bytes(tensor) or 0) > limits.SMALL_TENSOR_BYTES
    ]


def _bytes_of(tensor: TensorProto) -> bytes:
    """Nothing where the data is in several fields, or in a rare one."""
    if tensor.int32_data or tensor.int64_data or tensor.uint64_data or tensor.double_data:
        return b""
    if not tensor.float_data:
        return bytes(tensor.raw_data)
    if tensor.HasField("raw_data") or tensor.data_type != TensorProto.FLOAT:
        return b""
    return np.asarray(tensor.float_data, "<f4").tobytes()
