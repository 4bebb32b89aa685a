"""onnxruntime with its own optimizations off, on numpy values of any ONNX type."""

import ctypes
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import ModelProto, TensorProto, helper, numpy_helper

from onnx_conformance.errors import UsageError
from onnx_conformance.oracle.settings import Feed, OptimizedSession

FATAL_ONLY = 4
UNOPTIMIZED = OptimizedSession("ORT_DISABLE_ALL")
_FOREIGN_TO_NUMPY = ("bfloat", "float8", "float6", "float4", "int4", "int2")
_USER_DEFINED = 2  # numpy's `isbuiltin` for the types of ml_dtypes.


class RuntimeSession:
    def __init__(
        self,
        model: ModelProto | bytes,
        libraries: Sequence[str] = (),
        *,
        data_folder: Path | None = None,
        all_cores: bool = False,
        reuse_buffers: bool = True,
        prepack: bool = True,
        optimized: OptimizedSession = UNOPTIMIZED,
    ) -> None:
        self._session = onnxruntime.InferenceSession(
            model if isinstance(model, bytes) else model.SerializeToString(),
            _options(
                tuple(libraries), data_folder, all_cores, reuse_buffers, prepack, optimized.level
            ),
            providers=["CPUExecutionProvider"],
            enable_fallback=False,
            disabled_optimizers=list(optimized.disabled) or None,
        )
        outputs = self._session.get_outputs()
        self._outputs = [output.name for output in outputs]
        types = " ".join(output.type for output in outputs)
        self._gives_foreign_types = any(name in types for name in _FOREIGN_TO_NUMPY)

    def run(self, feed: Feed) -> list[Any]:
        given = {name: _to_runtime(value) for name, value in feed.items() if value is not None}
        if not self._gives_foreign_types:
            return list(self._session.run(self._outputs, given))
        wrapped = {name: _wrap(value) for name, value in given.items()}
        return [_unwrap(v) for v in self._session.run_with_ort_values(self._outputs, wrapped)]


@lru_cache(maxsize=8)
def _options(
    libraries: tuple[str, ...],
    data_folder: Path | None,
    all_cores: bool,
    reuse_buffers: bool,
    prepack: bool,
    level: str,
) -> Any:
    options = onnxruntime.SessionOptions()
    options.enable_mem_pattern = False
    options.enable_mem_reuse = reuse_buffers
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    options.log_severity_level = FATAL_ONLY
    options.enable_cpu_mem_arena = False
    options.intra_op_num_threads = 0 if all_cores else 1
    if all_cores:
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if not prepack:
        options.add_session_config_entry("session.disable_prepacking", "1")
    if data_folder:
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, str(data_folder))
    for library in libraries:
        try:
            options.register_custom_ops_library(library)
        except Exception as error:
            raise UsageError(f"{library}: not a custom operator library: {error}") from None
    return options


def _to_runtime(value: Any) -> Any:
    if not isinstance(value, np.ndarray) or value.dtype.isbuiltin != _USER_DEFINED:
        return value
    packed = numpy_helper.from_array(value)
    wrapped = onnxruntime.OrtValue.ortvalue_from_shape_and_type(value.shape, packed.data_type)
    if value.size:
        ctypes.memmove(wrapped.data_ptr(), packed.raw_data, wrapped.tensor_size_in_bytes())
    return wrapped


def _wrap(value: Any) -> Any:
    if isinstance(value, onnxruntime.OrtValue):
        return value
    return onnxruntime.OrtValue.ortvalue_from_numpy(np.asarray(value, order="C"))


def _unwrap(value: Any) -> Any:
    if helper.tensor_dtype_to_np_dtype(value.element_type()).isbuiltin != _USER_DEFINED:
        return value.numpy().copy()
    size = value.tensor_size_in_bytes()
    data = ctypes.string_at(value.data_ptr(), size) if size else b""
    packed = TensorProto(data_type=value.element_type(), dims=value.shape(), raw_data=data)
    return numpy_helper.to_array(packed)
