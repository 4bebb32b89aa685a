"""Short texts for the names, types, tensors and attributes of a model that may be invalid."""

import zlib
from typing import Any

import numpy as np
from onnx import AttributeProto, TensorProto, TypeProto, helper, numpy_helper

LONGEST_LABEL = 80
MOST_VALUES = 12
LONGEST_VALUES = 40

_DTYPES = {number: name.lower() for name, number in TensorProto.DataType.items()}


def clipped(name: str | bytes) -> str:
    """Long texts end in a checksum, so that different ones stay different."""
    # protobuf hands over bytes where a string field is not UTF-8.
    text = name.decode(errors="backslashreplace") if isinstance(name, bytes) else name
    if len(text) <= LONGEST_LABEL:
        return text
    return f"{text[: LONGEST_LABEL - 10]}…{_checksum(text.encode())}"


def type_label(declared: TypeProto) -> str:
    """Such as `float[N,3]`."""
    kind: str = declared.WhichOneof("value") or "?"
    if kind != "tensor_type":
        return kind.removesuffix("_type")
    tensor = declared.tensor_type
    dtype: str = _DTYPES.get(tensor.elem_type, "?")
    if not tensor.HasField("shape"):
        return dtype
    sizes = (
        str(dim.dim_value) if dim.HasField("dim_value") else clipped(dim.dim_param) or "?"
        for dim in tensor.shape.dim
    )
    return clipped(f"{dtype}[{','.join(sizes)}]")


def tensor_label(tensor: TensorProto) -> str:
    """The type, then the values where they are few and their checksum otherwise."""
    form = f"{_DTYPES.get(tensor.data_type, '?')}[{','.join(map(str, tensor.dims))}]"
    if tensor.data_location == TensorProto.EXTERNAL:
        return clipped(f"{form} external")
    try:
        values = numpy_helper.to_array(tensor)
    except (ValueError, TypeError, KeyError):
        return clipped(f"{form} unreadable")
    listed = ",".join(map(_value, values.flat[:MOST_VALUES]))
    if values.size <= MOST_VALUES and len(listed) <= LONGEST_VALUES:
        return clipped(f"{form} {listed}".rstrip())
    content = repr(values.tolist()).encode() if values.dtype == object else values.tobytes()
    return clipped(f"{form} {_checksum(content)}")


def attribute_label(attribute: AttributeProto) -> str:
    """Such as `perm=[1,0]`. Empty for a subgraph, whose nodes are drawn on their own."""
    if attribute.type in (AttributeProto.GRAPH, AttributeProto.GRAPHS):
        return ""
    if attribute.ref_attr_name:
        value = f"@{clipped(attribute.ref_attr_name)}"
    else:
        value = _value(helper.get_attribute_value(attribute))
    return clipped(f"{clipped(attribute.name)}={value}")


def _value(value: Any) -> str:
    match value:
        case np.generic() | int():
            # The shortest digits that identify the value: 1.0000001 must not read as 1.
            return str(value).removesuffix(".0")
        case float():
            return _value(np.float32(value))  # As attributes store it.
        case bytes() | str():
            return clipped(value)
        case list():
            return f"[{','.join(map(_value, value[:LONGEST_LABEL]))}]"
        case TensorProto():
            return tensor_label(value)
    return "?"


def _checksum(content: bytes) -> str:
    return f"#{zlib.crc32(content):08x}"
