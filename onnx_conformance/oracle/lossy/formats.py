"""The narrow number formats, and how operators say what their integers stand for."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper

from onnx_conformance.oracle.execution.arrays import (
    Array,
    holds_floats,
    limits_of,
    rounding_unit,
    smallest_normal,
)
from onnx_conformance.oracle.execution.interpreter import Step
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.protos.declarations import innermost

_FLOATS = {number for name, number in TensorProto.DataType.items() if "FLOAT" in name}
_QUANTIZED = re.compile("Quantize|Dequantize|QLinear|QGemm|QAttention|Integer|Bits")
# Where the scale of the first output is among the inputs. Its zero point follows it.
_OUTPUT_SCALE = {
    "QuantizeLinear": 1,
    "QLinearConcat": 0,
    **dict.fromkeys(("QGemm", "QLinearWhere"), 7),
    **dict.fromkeys(("QLinearAdd", "QLinearConv", "QLinearMatMul", "QLinearMul"), 6),
    **dict.fromkeys(("QLinearAveragePool", "QLinearGlobalAveragePool", "QLinearLeakyRelu"), 3),
    **dict.fromkeys(("QLinearSigmoid", "QLinearSoftmax"), 3),
}


def is_quantized_operator(op_type: str) -> bool:
    return _QUANTIZED.search(op_type) is not None


def narrow_float_types(model: Runner) -> set[int]:
    graph, flow = model.model.graph, model.flow
    types = {innermost(it.type).tensor_type.elem_type for it in (*graph.input, *graph.output)}
    types |= {tensor.data_type for tensor in flow.constants.values()}
    types |= {attribute(node, "to") for node in flow.nodes if node.op_type == "Cast"}
    return (types & _FLOATS) - {TensorProto.FLOAT}


def holds_narrow_formats(model: Runner) -> bool:
    return any(map(is_quantized_operator, model.flow.operators)) or bool(narrow_float_types(model))


def attribute(node: NodeProto, name: str, default: Any = None) -> Any:
    return next((helper.get_attribute_value(a) for a in node.attribute if a.name == name), default)


def is_narrow_float(value: Any) -> bool:
    return holds_floats(value) and value.dtype.itemsize <= 2


def is_narrow_integer(value: Any) -> bool:
    return isinstance(value, np.ndarray) and "int" in value.dtype.name and value.dtype.itemsize <= 2


def largest_of(value: Any) -> float:
    """Past which a narrow float overflows."""
    return float(limits_of(value.dtype).max) if is_narrow_float(value) else np.inf


def is_scale_or_zero_point(step: Step, position: int) -> bool:
    """The latter follows its scale, but in the two operators that take no scales."""
    op = step.operation.op_type
    if op in ("MatMulInteger", "ConvInteger"):
        return position >= 2
    scales = step.inputs[max(position - 1, 0 if op == "QLinearConcat" else 1) : position + 1]
    return is_quantized_operator(op) and any(holds_floats(it.value) for it in scales)


def spacing(value: Array) -> Array:
    """The distance to the next float of its type, in float32 or wider."""
    size = np.abs(value if value.itemsize > 2 else value.astype(np.float32))
    size = np.maximum(np.where(np.isfinite(size), size, 0), smallest_normal(value.dtype))
    return np.asarray(np.ldexp(rounding_unit(value.dtype), np.frexp(size)[1] - 1), size.dtype)


def moved(value: Array, steps: Array | int) -> Array:
    """Each element so many steps of its format away, and back from the end of its range."""
    limits = limits_of(value.dtype)
    distance: Any
    if holds_floats(value):
        distance = steps * spacing(value)
        wide = value.astype(distance.dtype)
    else:
        wide, distance = value.astype(np.int64 if value.itemsize > 2 else np.int32), steps
    beyond = (wide + distance > float(limits.max)) | (wide + distance < float(limits.min))
    return np.asarray(np.where(beyond, wide - distance, wide + distance)).astype(value.dtype)


@dataclass(frozen=True)
class Grid:
    """The real numbers that a tensor of integers stands for."""

    scale: float
    zero_point: float
    low: float
    high: float
    is_calibrated: bool
    """Whether its range was fixed beforehand, and so may not suit the data."""

    def real(self, integers: Array) -> Array:
        return np.asarray((integers.astype(np.float32) - self.zero_point) * self.scale, np.float32)

    def clip(self, values: Array) -> Array:
        return np.asarray(np.clip(values, self.low, self.high))

    def excess(self, values: Array) -> Array:
        """How far each lies outside the range, less one step."""
        return np.asarray(np.fmax(np.abs(values - self.clip(values)) - abs(self.scale), 0))


def grid_of_result(step: Step) -> Grid | None:
    """Of a node's first output, where the node quantizes it with one scale."""
    op_type, result = step.operation.op_type, step.outputs[0].value
    if op_type == "DynamicQuantizeLinear":
        operands = step.outputs[1:]
    elif op_type in _OUTPUT_SCALE:
        operands = step.inputs[_OUTPUT_SCALE[op_type] :][:2]
    else:
        return None
    values = [it.value for it in operands if it.value is not None]
    if {it.size for it in values} != {1} or (holds_floats(result) and result.itemsize > 1):
        return None
    scale, zero_point = (float(it.astype(np.float64).item()) for it in (*values, np.zeros(1))[:2])
    limits = limits_of(result.dtype)
    low, high = sorted((float(end) - zero_point) * scale for end in (limits.min, limits.max))
    return Grid(scale, zero_point, low, high, operands[0].is_steady)
