import onnx
import onnxscript.optimizer


def optimize(model: onnx.ModelProto) -> object:
    return onnxscript.optimizer.optimize(model)
