import onnx
from onnxruntime.transformers.float16 import convert_float_to_float16


def optimize(model: onnx.ModelProto) -> object:
    return convert_float_to_float16(model)
