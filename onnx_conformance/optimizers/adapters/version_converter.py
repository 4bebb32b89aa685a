from functools import lru_cache

import onnx
import onnx.version_converter
import onnxruntime

DOWN = False
OLDEST_OPSET = 7  # The oldest for which onnxruntime has kernels.


def loads(opset: int) -> bool:
    text = f'<ir_version: 8, opset_import: ["": {opset}]> g (bool x) => (bool y) {{ y = Not(x) }}'
    try:
        onnxruntime.InferenceSession(onnx.parser.parse_model(text).SerializeToString())
    except Exception:
        return False
    return True


@lru_cache(maxsize=None)  # noqa: UP033
def newest_opset() -> int:
    return next(filter(loads, range(onnx.defs.onnx_opset_version(), 0, -1)))


def lacks_a_kernel(model: onnx.ModelProto) -> bool:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        onnxruntime.InferenceSession(model.SerializeToString(), options)
    except Exception as error:
        return "NOT_IMPLEMENTED" in str(error)
    return False


def optimize(model: onnx.ModelProto) -> onnx.ModelProto:
    """onnxruntime's kernels lag behind the newest opset, which is no fault of the converter."""
    own = max((it.version for it in model.opset_import if it.domain in ("", "ai.onnx")), default=0)
    for opset in range(OLDEST_OPSET, own) if DOWN else range(newest_opset(), own - 1, -1):
        try:
            converted = onnx.version_converter.convert_version(model, opset)
        except RuntimeError:
            if DOWN:  # It is right to refuse what an older opset cannot say.
                continue
            raise
        if not lacks_a_kernel(converted):
            return converted
    return model
