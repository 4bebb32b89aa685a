"""Models written as the graph that they are."""

import re
import zlib
from functools import cache
from typing import Any

import numpy as np
import onnx
from onnx import ModelProto, helper, numpy_helper

from onnx_conformance.cases.case import ModelSource
from onnx_conformance.cases.weights import Weights
from onnx_conformance.protos.schemas import FIRST_IR_WITH_UNLISTED_INITIALIZERS, Array

DEFAULT_OPSET = 18


def model(text: str, /, **constants: Any) -> ModelSource:
    """A model that is built on demand from ONNX text: `(float[2] x) => (y) { y = Mul(x, c) }`.

    Each keyword is an initializer: `weights(...)`, an array, or numbers, which become float32,
    int64 or bool. Outputs without a type get the inferred one. Functions may follow the graph.
    Two keywords are settings: `opset`, and `domains` for the versions of other domains.
    """
    opset, domains = constants.pop("opset", DEFAULT_OPSET), constants.pop("domains", {})

    def build() -> ModelProto:
        imports = {"": opset, **domains}
        listed = ", ".join(f'"{domain}": {version}' for domain, version in imports.items())
        header = f"<ir_version: {ir_version_for(opset)}, opset_import: [{listed}]>"
        built = onnx.parser.parse_model(f"{header} graph {text}")
        for name, value in constants.items():
            if not re.search(rf"\b{name}\b", text):
                raise ValueError(f"the constant {name} does not occur in {text}")
            built.graph.initializer.append(numpy_helper.from_array(_array(name, value), name))
        return with_inferred_outputs(built)

    return build


@cache
def ir_version_for(opset: int) -> int:
    """The oldest that has the opset. onnx's table can lack the newest opset of its own release."""
    table = helper.OP_SET_ID_VERSION_MAP.items()
    needed = (ir for (domain, version), ir in table if domain == "ai.onnx" and version <= opset)
    return max(FIRST_IR_WITH_UNLISTED_INITIALIZERS, *needed)


def with_inferred_outputs(model: ModelProto, strict: bool = False) -> ModelProto:
    """A copy with value_info and typed outputs, in which unknown dimensions stay anonymous."""
    inferred = onnx.shape_inference.infer_shapes(model, strict, strict, data_prop=True)
    typed = {info.name: info.type for info in inferred.graph.value_info}
    for output in inferred.graph.output:
        if not output.type.WhichOneof("value") and output.name in typed:
            output.type.CopyFrom(typed[output.name])
    outputs = {output.name for output in inferred.graph.output}
    inner = [info for info in inferred.graph.value_info if info.name not in outputs]
    del inferred.graph.value_info[:]
    inferred.graph.value_info.extend(inner)
    for info in (*inferred.graph.value_info, *inferred.graph.output):
        for dim in info.type.tensor_type.shape.dim:
            if dim.dim_param.startswith("unk__"):
                dim.Clear()
    return inferred


def _array(name: str, value: Any) -> Array:
    if isinstance(value, Weights):
        return value.fill(np.random.RandomState(zlib.crc32(name.encode())))
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value)
    array = np.asarray(value)
    if array.size == 0:
        return array.astype(np.int64)
    return array.astype(np.float32) if array.dtype.kind == "f" else array
