"""Reads and writes files as people have them, and names the cause where it cannot."""

from onnx_conformance.files.disk import check_writable, read_text, safe_name, write_atomically
from onnx_conformance.files.external import (
    for_checker,
    for_runtime,
    has_external_data,
    is_external,
    stored_size,
    tensor_array,
)
from onnx_conformance.files.inputs import load_inputs
from onnx_conformance.files.limits import MAX_INPUT_BYTES
from onnx_conformance.files.models import ModelFile, load_model, read_model, save_model
from onnx_conformance.files.stash import WeightStash

__all__ = [
    "MAX_INPUT_BYTES",
    "ModelFile",
    "WeightStash",
    "check_writable",
    "for_checker",
    "for_runtime",
    "has_external_data",
    "is_external",
    "load_inputs",
    "load_model",
    "read_model",
    "read_text",
    "safe_name",
    "save_model",
    "stored_size",
    "tensor_array",
    "write_atomically",
]
