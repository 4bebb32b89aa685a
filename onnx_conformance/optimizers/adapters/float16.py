import onnx
from onnxruntime.transformers.float16 import convert_float_to_float16

KEEP_IO_TYPES = False


def optimize(model: onnx.ModelProto) -> object:
    return convert_float_to_float16(model, keep_io_types=KEEP_IO_TYPES)
