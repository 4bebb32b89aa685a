"""The frame of a case that shows how one operator is folded."""

from typing import Any

import numpy as np

from onnx_conformance.cases import Case, ModelSource, at_most, model
from onnx_conformance.protos.schemas import Array

FOLDED = at_most(nodes=1)
_READERS = {"float": "Mul", "double": "Mul", "float16": "Mul", "bool": "Xor"}


def constant_feeding(body: str, dtype: str = "float", **constants: Any) -> ModelSource:
    """`body` computes `k`, which meets a scalar input in a way that hides no error of its own."""
    reader = _READERS.get(dtype, "Add")
    return model(f"({dtype} x) => (y) {{ {body}  y = {reader}(k, x) }}", **constants)


def folds(name: str, body: str, dtype: str = "float", /, **constants: Any) -> Case:
    return Case(name, constant_feeding(body, dtype, **constants), FOLDED)


def typed(dtype: str, *values: Any) -> Array:
    return np.array(values, dtype)
