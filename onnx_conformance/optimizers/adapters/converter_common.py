import onnx
from onnxconverter_common.float16 import convert_float_to_float16


def optimize(model: onnx.ModelProto) -> object:
    # With that check on, it refuses any model that casts to float16.
    return convert_float_to_float16(model, check_fp16_ready=False)
