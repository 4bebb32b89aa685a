"""onnxruntime with its own optimizations off, on numpy values of any ONNX type."""

import ctypes
import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

from onnx_conformance.errors import UsageError
from onnx_conformance.files.npz import USER_DEFINED
from onnx_conformance.oracle.execution.crashes import RunFailed, refusal
from onnx_conformance.oracle.settings import Feed, OptimizedSession

onnxruntime.disable_telemetry_events()  # Its Windows build does not read ORT_DISABLE_TELEMETRY.
FATAL_ONLY = 4
UNOPTIMIZED = OptimizedSession("ORT_DISABLE_ALL")
_CONTRIB = "com.microsoft"
_FOREIGN_TO_NUMPY = re.compile("bfloat|float[468]|int[24]")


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
        options = _options(
            tuple(libraries), data_folder, all_cores, reuse_buffers, prepack, optimized.level
        )
        try:
            self._session = onnxruntime.InferenceSession(
                model if isinstance(model, bytes) else model.SerializeToString(),
                options,
                providers=["CPUExecutionProvider"],
                enable_fallback=False,
                disabled_optimizers=list(optimized.disabled) or None,
            )
        except Exception as error:
            raise refusal(error) from error
        outputs = self._session.get_outputs()
        self._outputs = [it.name for it in outputs]
        self._foreign = [it.name for it in outputs if _FOREIGN_TO_NUMPY.search(it.type)]

    def run(self, feed: Feed) -> list[Any]:
        given = {name: _to_runtime(value) for name, value in feed.items() if value is not None}
        if not self._foreign:
            return _called(self._session.run, self._outputs, given)
        # One call cannot give both the types that numpy lacks, and strings, sequences or maps.
        wrapped = {name: _wrap(value) for name, value in given.items()}
        foreign = _called(self._session.run_with_ort_values, self._foreign, wrapped)
        results = dict(zip(self._foreign, map(_unwrap, foreign), strict=True))
        if others := [name for name in self._outputs if name not in results]:
            results.update(zip(others, _called(self._session.run, others, given), strict=True))
        return [results[name] for name in self._outputs]


def is_contrib_mask(node: NodeProto, position: int) -> bool:
    """By the schema of one of onnxruntime's own operators. With one axis, a mask holds lengths."""
    return node.domain == _CONTRIB and (node.op_type, position) in _contrib_masks()


@cache
def _contrib_masks() -> set[tuple[str, int]]:
    schemas = (it for it in get_all_operator_schema() if it.domain == _CONTRIB)
    return {(op.name, at) for op in schemas for at, it in enumerate(op.inputs) if "mask" in it.name}


def _called(run: Callable[..., Any], outputs: list[str], feed: Feed) -> list[Any]:
    try:
        return list(run(outputs, feed))
    except Exception as error:
        raise refusal(error) from error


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
    if not isinstance(value, np.ndarray) or value.dtype.isbuiltin != USER_DEFINED:
        return value
    packed = numpy_helper.from_array(value)
    wrapped = onnxruntime.OrtValue.ortvalue_from_shape_and_type(value.shape, packed.data_type)
    if value.size:
        ctypes.memmove(wrapped.data_ptr(), packed.raw_data, wrapped.tensor_size_in_bytes())
    return wrapped


def _wrap(value: Any) -> Any:
    if isinstance(value, onnxruntime.OrtValue):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return onnxruntime.OrtValue.ortvalue_from_numpy(np.asarray(value, order="C"))
    # onnxruntime wraps strings and sequences only as the outputs of a model.
    items = value if isinstance(value, list) else [value]
    tensors = [numpy_helper.from_array(it, str(n)) for n, it in enumerate(items)]
    op = "SequenceConstruct" if isinstance(value, list) else "Identity"
    node = helper.make_node(op, [it.name for it in tensors], ["value"])
    graph = helper.make_graph([node], "wrap", [], [ValueInfoProto(name="value")], tensors)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 13)])
    return RuntimeSession(model)._session.run_with_ort_values(["value"], {})[0]


def _unwrap(value: Any) -> Any:
    if not value.is_tensor():
        raise RunFailed("onnxruntime cannot hand over a sequence of a type that numpy lacks")
    size = value.tensor_size_in_bytes()
    data = ctypes.string_at(value.data_ptr(), size) if size else b""
    packed = TensorProto(data_type=value.element_type(), dims=value.shape(), raw_data=data)
    return numpy_helper.to_array(packed)
