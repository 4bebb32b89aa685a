"""Reads the inputs that a user supplies, and holds them against the model."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import MapProto, ModelProto, OptionalProto, SequenceProto, TensorProto, TypeProto, helper
from onnx.numpy_helper import to_array, to_dict, to_list, to_optional

from onnx_conformance.errors import UsageError
from onnx_conformance.files import limits
from onnx_conformance.files.arrays import Allowance, is_npy, read_npy, read_npz
from onnx_conformance.files.disk import AnyPath, read_bytes
from onnx_conformance.files.npz import USER_DEFINED, regrouped
from onnx_conformance.files.signatures import other_format
from onnx_conformance.protos.declarations import (
    admits,
    dimensions,
    fed_inputs,
    format_shape,
    type_name,
)

Feed = dict[str, Any]


def load_inputs(path: AnyPath, model: ModelProto) -> list[Feed]:
    """The sets of inputs in an `.npz`, a `test_data_set_N` folder, or a folder of either."""
    allowance = Allowance()
    return [
        _fit_feed(_read_feed(source, model, allowance), model, source)
        for source in _sources(Path(path))
    ]


def _sources(path: Path) -> list[Path]:
    if not path.is_dir() or _numbered(path, r"input_(\d+)\.pb"):
        return [path]
    sources = list(_numbered(path, r"test_data_set_(\d+)").values())
    sources += sorted(file for file in path.iterdir() if file.suffix.lower() == ".npz")
    if not sources:
        raise UsageError(f"{path}: it holds no input_N.pb, test_data_set_N folder or .npz file")
    return sources


def _numbered(folder: Path, pattern: str) -> dict[int, Path]:
    try:
        matches = [(re.fullmatch(pattern, file.name, re.I), file) for file in folder.iterdir()]
    except OSError as error:
        raise UsageError(f"{folder}: cannot read it: {error.strerror}") from None
    return dict(sorted((int(match[1]), file) for match, file in matches if match))


def _read_feed(source: Path, model: ModelProto, allowance: Allowance) -> Feed:
    if source.is_dir():
        return _read_protos(_numbered(source, r"input_(\d+)\.pb"), model, allowance)
    if source.suffix.lower() == ".pb":
        return _read_protos({0: source}, model, allowance)
    if not is_npy(source):
        return regrouped(read_npz(source, allowance), [it.name for it in model.graph.input])
    inputs = fed_inputs(model.graph)
    if len(inputs) != 1:
        raise UsageError(
            f"{source}: it is one unnamed array, but the model has {len(inputs)} inputs; "
            "save them by name with numpy.savez"
        )
    return {inputs[0].name: read_npy(source, allowance)}


def _read_protos(files: Mapping[int, Path], model: ModelProto, allowance: Allowance) -> Feed:
    """Values go by their names where all of those are inputs, and else by their numbers."""
    inputs = fed_inputs(model.graph)
    declared = {value.name for value in model.graph.input}
    protos = {}
    for number, file in files.items():
        kind = inputs[number].type if number < len(inputs) else TypeProto()
        protos[number] = _read_proto(file, kind, allowance)
    names = {name for name, _ in protos.values()}
    if len(names) == len(protos) and names <= declared:
        return dict(protos.values())
    if (last := max(files)) >= len(inputs):
        raise UsageError(f"{files[last]}: the model has only {len(inputs)} inputs")
    return {inputs[number].name: value for number, (_, value) in protos.items()}


def _read_proto(file: Path, kind: TypeProto, allowance: Allowance) -> tuple[str, Any]:
    data = read_bytes(file, limits.MAX_INPUT_BYTES + limits.KIB, " for one input")
    if not data:
        raise UsageError(f"{file}: the file is empty")
    if description := other_format(data):
        raise UsageError(f"{file}: it is {description}")
    allowance.take(len(data), str(file))
    try:
        if kind.HasField("sequence_type"):
            sequence = SequenceProto.FromString(data)
            return sequence.name, to_list(sequence)
        if kind.HasField("optional_type"):
            optional = OptionalProto.FromString(data)
            return optional.name, to_optional(optional)
        if kind.HasField("map_type"):
            entries = MapProto.FromString(data)
            return entries.name, to_dict(entries)
        tensor = TensorProto.FromString(data)
        if tensor.data_location == TensorProto.EXTERNAL:
            raise ValueError("an input cannot have external data")
        return tensor.name, to_array(tensor)
    except (DecodeError, ValueError, TypeError, KeyError) as error:
        raise UsageError(f"{file}: it is cut short, or not an ONNX tensor: {error}") from None


def _fit_feed(feed: Feed, model: ModelProto, source: Path) -> Feed:
    types = {value.name: value.type for value in model.graph.input}
    inputs = fed_inputs(model.graph)
    expected = f"the model's inputs are {', '.join(repr(value.name) for value in inputs) or 'none'}"
    if unknown := [name for name in feed if name not in types]:
        raise UsageError(f"{source}: no input is named {', '.join(map(repr, unknown))}; {expected}")
    for value in inputs:
        if value.name not in feed and not value.type.HasField("optional_type"):
            raise UsageError(f"{source}: input {value.name!r} is missing; {expected}")
    return dict.fromkeys(value.name for value in inputs) | {
        name: _fit(value, types[name], f"{source}: input {name!r}") for name, value in feed.items()
    }


def _fit(value: Any, kind: TypeProto, subject: str) -> Any:
    if kind.HasField("optional_type"):
        return None if value is None else _fit(value, kind.optional_type.elem_type, subject)
    is_array = isinstance(value, np.ndarray)
    if kind.HasField("sequence_type") and (isinstance(value, list) or (is_array and value.ndim)):
        items = (np.asarray(it) for it in value) if is_array else value
        return [_fit(item, kind.sequence_type.elem_type, subject) for item in items]
    if kind.HasField("map_type") and isinstance(value, dict):
        if not value:
            return value
        keys = _convert(np.asarray(list(value)), kind.map_type.key_type, subject)
        element = kind.map_type.value_type.tensor_type.elem_type
        values = _convert(np.asarray(list(value.values())), element, subject)
        return dict(zip(keys.tolist(), values.tolist(), strict=True))
    if not kind.HasField("tensor_type") or not is_array:
        raise UsageError(f"{subject} is of type {type_name(kind)}, which this value is not")
    if not admits(kind, value.shape):
        wanted = format_shape(dimensions(kind))
        raise UsageError(f"{subject} has shape {list(value.shape)}, but the model takes {wanted}")
    return _convert(value, kind.tensor_type.elem_type, subject)


def _convert(array: NDArray[Any], element: int, subject: str) -> NDArray[Any]:
    """Numpy's default types are taken where nothing but a float's last digits is lost."""
    if element not in helper.get_all_tensor_dtypes():
        return array
    dtype = helper.tensor_dtype_to_np_dtype(element)
    if array.dtype == dtype:
        return array
    if dtype.hasobject and array.dtype.kind in "US":
        text = np.char.decode(array, errors="replace") if array.dtype.kind == "S" else array
        return np.asarray(text).astype(object)
    if array.dtype == np.dtype(f"V{dtype.itemsize}") and dtype.isbuiltin == USER_DEFINED:
        return array.view(dtype)  # An .npz stores bfloat16 and its like as bare bytes.
    if not dtype.hasobject and array.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            converted = array.astype(dtype)
        if "float" in dtype.name:
            if np.array_equal(np.isfinite(converted), np.isfinite(array)):
                return converted
        elif np.array_equal(converted, array):
            return converted
    wanted = "string" if dtype.hasobject else dtype.name
    raise UsageError(f"{subject} holds {array.dtype} values that do not fit its type, {wanted}")
