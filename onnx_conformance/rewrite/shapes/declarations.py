"""Between onnx's TypeProtos and what the driver knows of a tensor."""

from typing import Any, NamedTuple

import numpy as np
from onnx import TensorShapeProto, TypeProto, helper

from onnx_conformance.rewrite.ir import Dim, Shape, Tensor
from onnx_conformance.rewrite.shapes.sizes import UNKNOWN

_NAMES_FOR_ANY_SIZE = ("-1", "None", "*")


class KnownType(NamedTuple):
    dtype: np.dtype[Any] | None = None
    shape: Shape | None = None
    container: TypeProto | None = None


def read_type(declared: TypeProto) -> KnownType:
    if not declared.HasField("tensor_type"):
        return KnownType(container=_shapeless(declared) if declared.WhichOneof("value") else None)
    found = declared.tensor_type
    dtype = helper.tensor_dtype_to_np_dtype(found.elem_type) if found.elem_type else None
    if not found.HasField("shape"):
        return KnownType(dtype)
    return KnownType(dtype, tuple(map(_read_dim, found.shape.dim)))


def read_input(declared: TypeProto) -> KnownType:
    """Exporters have their own ways to write "any size", and "?0" is no symbol of the driver's."""

    def size(dim: Dim) -> Dim:
        is_nameless = dim in _NAMES_FOR_ANY_SIZE or str(dim).startswith(UNKNOWN)
        return UNKNOWN if is_nameless else dim

    found = read_type(declared)
    return found._replace(shape=found.shape and tuple(map(size, found.shape)))


def type_of(tensor: Tensor, shape: Shape | None = None) -> TypeProto:
    if tensor.dtype is None:
        return tensor.container_type or TypeProto()
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(tensor.dtype), shape)


def _shapeless(container: TypeProto) -> TypeProto:
    """A sequence's elements may differ in size and in rank."""
    bare = TypeProto()
    bare.CopyFrom(container)
    inner = bare
    while (kind := inner.WhichOneof("value")) in ("sequence_type", "optional_type"):
        inner = getattr(inner, kind).elem_type
    if kind == "tensor_type":
        inner.tensor_type.ClearField("shape")
    return bare


def _read_dim(dim: TensorShapeProto.Dimension) -> Dim:
    if dim.HasField("dim_value") and dim.dim_value >= 0:
        return dim.dim_value
    return dim.dim_param or UNKNOWN
