import numpy as np
from onnx import numpy_helper, parser

HEAD = '<ir_version: 10, opset_import: ["": 18, "local": 1]>'


def parsed(graph):
    return parser.parse_model(f"{HEAD} {graph}")


def holding(weight, operator="Add"):
    model = parsed(f"g (float[n] x) => (float[n] y) {{ t = {operator}(x, w)  y = Relu(t) }}")
    model.graph.initializer.append(numpy_helper.from_array(np.asarray(weight), "w"))
    return model


def weights(*shape, dtype=np.float32):
    return np.random.RandomState(1).standard_normal(shape).astype(dtype)


def nudged(array):
    """Each value moved by one unit of rounding, up or down."""
    towards = np.random.RandomState(2).choice([-np.inf, np.inf], array.shape)
    return np.nextafter(array, towards.astype(array.dtype))
