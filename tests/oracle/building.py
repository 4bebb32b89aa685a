"""Small models from text, with seeded weights."""

import numpy as np
from onnx import numpy_helper, parser


def model(text, opset=18, functions="", **constants):
    """Python floats and float64 arrays become float32, unless the model is about doubles."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
    proto = parser.parse_model(f"{header} graph {text} {functions}")
    for name, value in constants.items():
        array = np.asarray(value)
        if array.dtype == np.float64 and "double" not in text:
            array = array.astype(np.float16 if text.startswith("(float16") else np.float32)
        proto.graph.initializer.append(numpy_helper.from_array(array, name))
    return proto


def weights(*shape, seed=0):
    return np.random.RandomState([seed, *shape]).standard_normal(shape)
