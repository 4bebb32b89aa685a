"""Operator arguments by name, whether an opset takes them as attributes or as inputs."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import AttributeProto, helper, numpy_helper
from onnx.defs import OpSchema

Array = NDArray[Any]
Operand = TypeVar("Operand")

NEWEST_OPSET = min(28, onnx.defs.onnx_opset_version())
"""The newest that onnxruntime loads."""
FIRST_IR_WITH_UNLISTED_INITIALIZERS = 4
FIRST_IR_WITH_FUNCTIONS = 8
TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype", "output_datatype", "stash_type")
"""Those that name an element type."""

# Arguments go by their newest name. These had another one while they were attributes.
_FORMER_NAMES = {("Pad", "constant_value"): "value", ("TopK", "K"): "k"}
_FIXED_DTYPES: dict[str, type[np.generic]] = {
    "tensor(int64)": np.int64,
    "tensor(bool)": np.bool_,
    "tensor(float)": np.float32,
}


class NotInOpset(Exception):
    """The opset lacks an operator, or one of its arguments."""


@cache
def find_schema(op: str, opset: int, domain: str = "") -> OpSchema | None:
    try:
        return onnx.defs.get_schema(op, opset, domain)
    except onnx.defs.SchemaError:
        return None


@cache
def input_positions(op: str, opset: int) -> dict[str, int]:
    schema = find_schema(op, opset)
    return {formal.name: index for index, formal in enumerate(schema.inputs)} if schema else {}


@cache
def attribute_types(op: str, opset: int) -> dict[str, Any]:
    """Each attribute's `AttributeProto` type."""
    schema: Any = find_schema(op, opset)
    return {name: int(it.type) for name, it in schema.attributes.items()} if schema else {}


@cache
def attribute_defaults(op: str, opset: int) -> dict[str, Any]:
    schema = find_schema(op, opset)
    declared = schema.attributes.items() if schema else ()
    return {name: decode(it.default_value) for name, it in declared if it.default_value.type}


def attribute_name(op: str, argument: str) -> str:
    return _FORMER_NAMES.get((op, argument), argument)


def opset_has(op: str, opset: int, argument: str | None) -> bool:
    if argument is None:
        return find_schema(op, opset) is not None
    is_attribute = attribute_name(op, argument) in attribute_types(op, opset)
    return is_attribute or argument in input_positions(op, opset)


def decode(attribute: AttributeProto) -> Any:
    """An attribute's value, with text as `str`. Tensors and graphs stay protos."""
    value = helper.get_attribute_value(attribute)
    if attribute.type == AttributeProto.STRING:
        return value.decode(errors="surrogateescape")
    return value


def encode(op: str, opset: int, name: str, value: Any) -> AttributeProto:
    """An attribute of the type that the schema declares, so that `alpha=2` is a float."""
    declared = attribute_types(op, opset).get(name)
    if isinstance(value, np.ndarray | np.generic):
        is_tensor = declared == AttributeProto.TENSOR
        value = numpy_helper.from_array(np.asarray(value)) if is_tensor else value.tolist()
    if declared == AttributeProto.FLOAT:
        value = float(value)
    elif declared == AttributeProto.INT:
        value = int(value)
    elif declared == AttributeProto.FLOATS:
        value = [float(item) for item in value]
    return helper.make_attribute(name, value, attr_type=declared)


def place_arguments(
    op: str,
    opset: int,
    inputs: Sequence[Operand | Array | None],
    arguments: Mapping[str, Any],
    dtype: np.dtype[Any] | None,
) -> tuple[list[Operand | Array | None], list[AttributeProto]]:
    """A node's inputs and attributes in this opset. An argument that is None is left out.

    Numbers that become inputs take `dtype` where they share the first input's type.
    """
    schema = find_schema(op, opset)
    if schema is None or schema.deprecated:
        raise NotInOpset(f"opset {opset} has no {op}")
    placed, attributes = list(inputs), []
    for name, value in arguments.items():
        if value is None:
            continue
        if attribute_name(op, name) in attribute_types(op, opset):
            attributes.append(encode(op, opset, attribute_name(op, name), value))
            continue
        position = input_positions(op, opset).get(name)
        if position is None:
            raise NotInOpset(f"{op} has no {name} in opset {opset}")
        if isinstance(value, int | float | list | tuple):
            value = np.array(value, _input_dtype(schema, position, value, dtype))
        placed += [None] * (position + 1 - len(placed))
        placed[position] = np.asarray(value) if isinstance(value, np.generic) else value
    while placed and placed[-1] is None:
        placed.pop()
    return placed, sorted(attributes, key=lambda attribute: attribute.name)


def _input_dtype(schema: OpSchema, position: int, value: Any, dtype: np.dtype[Any] | None) -> Any:
    formal = schema.inputs[position]
    if formal.type_str == schema.inputs[0].type_str:
        return dtype
    if isinstance(value, float):
        return np.float32
    return next((it for name, it in _FIXED_DTYPES.items() if name in formal.types), dtype)
