import onnx

# Where one of these is missing, polygraphy would only warn and fold nothing.
import onnx_graphsurgeon  # noqa: F401
import onnxruntime  # noqa: F401
from polygraphy.backend.onnx import fold_constants


def optimize(model: onnx.ModelProto) -> object:
    return fold_constants(model)
