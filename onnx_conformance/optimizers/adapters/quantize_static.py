from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnxruntime.quantization import CalibrationDataReader, quantize_static

PER_CHANNEL = False


class RandomData(CalibrationDataReader):  # type: ignore[misc]
    """Normal floats, and other values of 0 or 1, at the first size at which the model runs."""

    def __init__(self, model: onnx.ModelProto) -> None:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        constants = {tensor.name for tensor in model.graph.initializer}
        inputs = [value for value in model.graph.input if value.name not in constants]
        for size in (4, 1, 32):
            try:
                feeds = [{it.name: draw(it, size) for it in inputs} for _ in range(4)]
                session = onnxruntime.InferenceSession(model.SerializeToString(), options)
                for feed in feeds:
                    session.run(None, feed)
            except Exception:
                continue
            self.feeds = iter(feeds)
            return
        from onnx_conformance.errors import Unsupported  # A reproducer never comes here.

        raise Unsupported("the model runs on no random data, so it cannot be calibrated")

    def get_next(self) -> Any:
        return next(self.feeds, None)


def draw(value: onnx.ValueInfoProto, size: int) -> Any:
    tensor = value.type.tensor_type
    shape = [dim.dim_value if dim.HasField("dim_value") else size for dim in tensor.shape.dim]
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    normal = np.random.standard_normal(shape)
    return np.asarray(normal if dtype.kind == "f" else normal > 0).astype(dtype)


def optimize(model: onnx.ModelProto) -> onnx.ModelProto:
    np.random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "quantized.onnx"))
        quantize_static(model, path, RandomData(model), per_channel=PER_CHANNEL)
        return onnx.load(path)
