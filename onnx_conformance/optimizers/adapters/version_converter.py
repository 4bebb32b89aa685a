from functools import lru_cache

import onnx
import onnx.version_converter
import onnxruntime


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


def optimize(model: onnx.ModelProto) -> onnx.ModelProto:
    return onnx.version_converter.convert_version(model, newest_opset())
