import onnx
import onnx.inliner


def optimize(model: onnx.ModelProto) -> onnx.ModelProto:
    return onnx.inliner.inline_local_functions(model)
