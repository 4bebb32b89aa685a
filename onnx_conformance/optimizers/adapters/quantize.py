import tempfile
from pathlib import Path

import onnx
from onnxruntime.quantization import quantize_dynamic

PER_CHANNEL = False


def optimize(model: onnx.ModelProto) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "quantized.onnx"))
        quantize_dynamic(model, path, per_channel=PER_CHANNEL)
        return onnx.load(path)
