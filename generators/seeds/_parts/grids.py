"""The grids that tensors are quantized to: a type, a scale and a zero point."""

from dataclasses import dataclass, field, replace
from typing import Any

import ml_dtypes
import numpy as np
from onnx import helper

from onnx_conformance.cases import Rejected, Value, Weights

from .blueprint import Blueprint, Shape

_FIRST_OPSETS = {"float8_e4m3fn": 19, "uint16": 21, "int16": 21, "uint4": 21, "int4": 21}
_OTHER_SIGN = {"uint8": "int8", "uint16": "int16", "uint4": "int4", "int8": "uint8"}
# Without VNNI, onnxruntime documents that products of larger 8-bit weights saturate.
_LARGEST_WEIGHT = 50


@dataclass(frozen=True)
class Quantization:
    dtype: str
    scale: Value
    zero_point: Value | None
    attributes: dict[str, Any] = field(default_factory=dict)

    def quantize(self, g: Blueprint, x: Value) -> Value:
        is_implied = self.zero_point is not None or self.dtype == "uint8"
        named = None if is_implied else helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))
        operands = (x, self.scale, self.zero_point)
        return g.op("QuantizeLinear", *operands, output_dtype=named, **self.attributes)

    def dequantize(self, g: Blueprint, x: Value) -> Value:
        return g.op("DequantizeLinear", x, self.scale, self.zero_point, **self.attributes)

    def round(self, g: Blueprint, x: Value) -> Value:
        return self.dequantize(g, self.quantize(g, x))


def activation_grid(g: Blueprint, role: str, x: Value, step: float = 0.05) -> Quantization:
    """All activations share a grid, from which the one in this role may depart."""
    rare = ("int16", "uint4", "int4", "float8_e4m3fn")
    dtype = g.choice("as", "uint8", "int8", "uint16", rare=rare)
    zero = g.choice("zero_point", "middle", "absent", "lowest", rare=("highest", "shifted"))
    factor = g.choice("scale_times", 1, -1, rare=(20, 0.02))
    departures = (
        "finer",
        "slightly_coarser",
        "no_zero_point",
        "one_element",
        "fed_scale",
        "negated",
    )
    own = g.choice(role, "shared", "coarser", "shifted", "other_sign", "per_axis", rare=departures)

    dtype = _OTHER_SIGN.get(dtype, "uint8") if own == "other_sign" else dtype
    zero = {"shifted": "shifted", "no_zero_point": "absent"}.get(own, zero)
    step *= factor * {"coarser": 1.7, "finer": 0.3, "slightly_coarser": 1.01, "negated": -1}.get(
        own, 1
    )
    if own == "per_axis" and x.rank:
        return grid(g, dtype, step, zero, x, g.pick((min(1, x.rank - 1), -1, 0)))
    made = grid(g, dtype, step, zero, x, shape=(1,) if own == "one_element" else ())
    if own != "fed_scale":
        return made
    # Any other scale at run time would saturate every value, or divide by zero.
    fed = g.op("Where", g.input((), bool), made.scale, g.constant(2 * step, x.dtype))
    return replace(made, scale=fed)


def grid(
    g: Blueprint,
    dtype: str,
    step: float,
    zero: str,
    x: Value,
    axis: int | None = None,
    block_size: int | None = None,
    shape: Shape = (),
) -> Quantization:
    """For the whole of `x`, for each index along an axis, or for each block along it."""
    g.needs(max(_FIRST_OPSETS.get(dtype, 10), 10 if x.dtype == np.float32 else 19))
    if axis is not None and block_size:
        sizes = list(x.shape)
        sizes[axis] = -(-sizes[axis] // block_size)
        shape = tuple(sizes)
    elif axis is not None:
        g.needs(13)
        shape = (x.shape[axis],)
    ramp = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    scale = g.constant(step * (1 + ramp % 5 / 4), x.dtype)
    zero_point = None if zero == "absent" else g.constant(_zero_point(dtype, zero, ramp), dtype)
    written_axis = None if axis == 1 and g.flag() else axis
    return Quantization(dtype, scale, zero_point, {"axis": written_axis, "block_size": block_size})


def levels(g: Blueprint, dtype: str, shape: Shape) -> Value:
    """Quantized weights about the middle of the type's range."""
    _, middle, highest = _range(dtype)
    reach = min(highest - middle, _LARGEST_WEIGHT)
    drawn = Weights(lambda random: middle + random.randint(-reach, reach + 1, shape))
    return g.constant(drawn, dtype)


def fed_levels(g: Blueprint, dtype: str, shape: Shape) -> Value:
    if np.dtype(dtype).isbuiltin != 1:
        raise Rejected(f"onnxruntime cannot be fed {dtype} from numpy")
    return g.input(shape, dtype)


def _range(dtype: str) -> tuple[int, int, int]:
    if dtype.startswith("float"):
        return 0, 0, _LARGEST_WEIGHT
    info = ml_dtypes.iinfo(dtype)  # type: ignore[no-untyped-call]
    return int(info.min), (int(info.min) + int(info.max) + 1) // 2, int(info.max)


def _zero_point(dtype: str, kind: str, ramp: Any) -> Any:
    if dtype.startswith("float"):
        return 0 * ramp
    lowest, middle, highest = _range(dtype)
    if kind == "shifted":
        return middle - 5 + ramp % 4
    return 0 * ramp + {"lowest": lowest, "middle": middle, "highest": highest}[kind]
