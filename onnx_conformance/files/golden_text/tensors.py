"""How a tensor's data is written: in braces, or as entries in ONNX's external-data syntax."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import SparseTensorProto, TensorProto, helper, numpy_helper

from onnx_conformance.files.external import entries_of, is_external, tensor_array
from onnx_conformance.files.golden_text.floats import TOLERANCES, Fingerprint, Floats, digest
from onnx_conformance.files.golden_text.seeded import Seeded
from onnx_conformance.files.limits import MAX_INPUT_BYTES

_INTEGERS = ("BOOL", "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64")
_IN_BRACES = {getattr(TensorProto, name) for name in ("FLOAT", "DOUBLE", *_INTEGERS)}
_MAX_SEEDED = MAX_INPUT_BYTES // 8  # values; a few bytes of text must not claim all memory


def stored_form(tensor: TensorProto, limit: int) -> list[str] | dict[str, str]:
    """The values as text where there are at most `limit`, else entries that stand for them."""
    array = _array(tensor)
    if array is None:
        return entries_of(tensor) or {"malformed": _malformed_digest(tensor)}
    tolerance = TOLERANCES.get(tensor.data_type)
    if array.size <= limit:
        if tensor.data_type in _IN_BRACES and not _has_subnormals(array):
            return [str(value) for value in (array + 0 if array.dtype == bool else array).ravel()]
        if tolerance:  # in braces, ONNX text wants the bit patterns of 16-bit floats
            return {"values": " ".join(str(value) for value in array.ravel())}
    if tolerance is None:
        return {"sha256": _exact_digest(array)}
    seeded = Seeded.read(tensor.doc_string) if array.size <= _MAX_SEEDED else None
    if seeded and array.dtype == np.float32 and np.array_equal(seeded.draw(array.shape), array):
        return {"seeded": str(seeded)}
    return Fingerprint.of(array).entries(tolerance)


def restore(tensor: TensorProto) -> None:
    """Give a parsed tensor its data back as raw bytes, where the text holds enough for that."""
    entries = entries_of(tensor)
    if "location" in entries:  # parsing reads no other file
        return
    array: NDArray[Any] | None
    if seeded := Seeded.read(entries.get("seeded", "")):
        if math.prod(tensor.dims) > _MAX_SEEDED:
            raise ValueError(f"the seeded tensor {tensor.name} has over {_MAX_SEEDED:,} values")
        array = seeded.draw(tensor.dims)
    elif "values" in entries:
        dtype = helper.tensor_dtype_to_np_dtype(tensor.data_type)
        array = np.array(entries["values"].split(), np.float64).astype(dtype).reshape(tensor.dims)
    else:
        array = _array(tensor)
    if array is not None:
        tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    if seeded:
        tensor.doc_string = str(seeded)


def content(tensor: TensorProto) -> Floats | str:
    """What to compare: floats up to their last digits, anything else as exact text."""
    array, entries = _array(tensor), entries_of(tensor)
    tolerance = TOLERANCES.get(tensor.data_type)
    if tolerance and array is not None:
        return Floats(array, tolerance)
    if tolerance and "norm" in entries:
        return Floats(Fingerprint.from_entries(entries), tolerance)
    return str(stored_form(tensor, limit=-1))


def sparse_parts(sparse: SparseTensorProto) -> list[TensorProto]:
    """ONNX text has no sparse tensors, so one is written as its values, indices and shape."""
    name = sparse.values.name
    parts = [TensorProto(), TensorProto(), numpy_helper.from_array(np.array(sparse.dims, np.int64))]
    parts[0].CopyFrom(sparse.values)
    parts[1].CopyFrom(sparse.indices)
    parts[1].name, parts[2].name = f"{name}.sparse_indices", f"{name}.sparse_shape"
    return parts


def _array(tensor: TensorProto) -> NDArray[Any] | None:
    """None where the data was never loaded or does not fit the tensor's type and shape."""
    if is_external(tensor) and "basepath" not in entries_of(tensor):
        return None
    try:
        return tensor_array(tensor)
    except (ValueError, TypeError, KeyError):
        return None


def _has_subnormals(array: NDArray[Any]) -> bool:
    """Some releases of onnx's parser reject them as out of range."""
    if array.dtype.kind != "f":
        return False
    return bool(((array != 0) & (np.abs(array) <= np.finfo(array.dtype).tiny)).any())


def _exact_digest(array: NDArray[Any]) -> str:
    if array.dtype.kind in "OUS":
        return digest(ascii(array.ravel().tolist()).encode())
    return digest(numpy_helper.from_array(array).raw_data)


def _malformed_digest(tensor: TensorProto) -> str:
    data = [value for field, value in tensor.ListFields() if field.name.endswith("_data")]
    return digest(ascii(data).encode())
