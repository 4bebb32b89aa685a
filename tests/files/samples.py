"""Small models, stored in several ways."""

import numpy as np
import onnx
from onnx import numpy_helper

TEXT = """<ir_version: 8, opset_import: ["" : 17], doc_string: "naïve (model">
g (float[N,3] x) => (float[N,3] y) <float[3] b = {1.5, -2, 3}> {
   y = Add (x, b)
}
"""


def small_model():
    return onnx.parser.parse_model(TEXT)


def weighty_model(seed=0):
    """Its weight is above the size up to which tensors are always loaded."""
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]>'
        "g (float[2,160] x) => (float[2,256] y) { t = MatMul(x, w)  y = Add(t, b) }"
    )
    random = np.random.RandomState(seed)
    for name, shape in (("w", (160, 256)), ("b", (256,))):
        values = random.standard_normal(shape).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    return model


def save_external(model, path, location="weights.bin"):
    """Stored by onnx itself, so that our reader is not tested against our writer."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(copy, path, save_as_external_data=True, location=location)
    return path


def weights(model):
    return {t.name: numpy_helper.to_array(t).tolist() for t in model.graph.initializer}
