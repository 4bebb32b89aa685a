import onnx
import onnxsim


def optimize(model: onnx.ModelProto) -> object:
    simplified, _ = onnxsim.simplify(model)
    return simplified
