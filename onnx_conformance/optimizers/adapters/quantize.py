import tempfile
from pathlib import Path

import onnx
from onnxruntime.quantization import quantize_dynamic


def optimize(model: onnx.ModelProto) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "quantized.onnx"))
        quantize_dynamic(model, path)
        return onnx.load(path)
