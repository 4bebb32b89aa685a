"""The four encodings of a model: binary, ONNX text, protobuf text and JSON."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from google.protobuf import json_format, text_format
from google.protobuf.message import DecodeError, EncodeError
from onnx import ModelProto
from onnx.serialization import registry

from onnx_conformance.errors import UsageError
from onnx_conformance.files import limits
from onnx_conformance.files.disk import AnyPath, decode_text, read_bytes
from onnx_conformance.files.external import all_tensors, is_external
from onnx_conformance.files.golden_text import document
from onnx_conformance.files.losses import losses
from onnx_conformance.files.signatures import other_format

TOO_DEEP = f"it is nested deeper than the limit of {limits.MAX_SUBGRAPH_DEPTH} subgraphs"

_BINARY, _ONNX_TEXT = "protobuf", "onnxtxt"
_IR_VERSION_TAG = b"\x08"  # Every writer of binary models puts it first.
_ERRORS = (*document.PARSER_ERRORS, text_format.Error, json_format.Error, DecodeError, TypeError)
# The closing quotes are optional, or a string left open would be scanned again and again.
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_SINGLE_QUOTED = r"'(?:[^'\\\n]++|\\.)*+'?"


def _format_for(path: AnyPath) -> str:
    return registry.get_format_from_file_extension(Path(path).suffix.lower()) or _BINARY


def decode_model(data: bytes, path: AnyPath) -> ModelProto:
    """Parse a model in the format that its extension names; a binary one may have any name."""
    if not data:
        raise UsageError(f"{path}: the file is empty")
    if description := other_format(data):
        raise UsageError(f"{path}: it is {description}")
    form = _format_for(path)
    if form == _BINARY or data.startswith(_IR_VERSION_TAG):
        return _decode_binary(data, path)
    if len(data) > limits.MAX_TEXT_BYTES:
        limit = limits.readable_size(limits.MAX_TEXT_BYTES)
        raise UsageError(f"{path}: it is larger than the limit of {limit} for a model as text")
    return _decode_text(decode_text(data, path), form, path)


def _decode_binary(data: bytes, path: AnyPath) -> ModelProto:
    try:
        return registry.get(_BINARY).deserialize_proto(data, ModelProto())
    except DecodeError as error:
        if _is_too_deep(error):
            cause = TOO_DEEP
        elif data.startswith(_IR_VERSION_TAG):
            cause = "the model is cut short (truncated) or corrupt; copy or download it again"
        else:
            cause = (
                "it is not an ONNX model, or it is corrupt; "
                "a model as text needs the extension .onnxtxt, .txtpb or .json"
            )
    raise UsageError(f"{path}: {cause}")


def _decode_text(text: str, form: str, path: AnyPath) -> ModelProto:
    if not text.strip():
        raise UsageError(f"{path}: the file is empty but for blank space")
    if "\0" in text:  # The native parser would take it for the end.
        raise UsageError(f"{path}: it is not an ONNX model, or it is corrupt")
    if re.search(r"^<{7} ", text, re.MULTILINE):
        raise UsageError(f"{path}: it holds merge conflict markers")
    unclosed = _unclosed_brackets(text, form, path)
    try:
        if document.format_of(text) is not None:
            return _parse_golden(text)
        with warnings.catch_warnings(action="ignore"):  # onnx calls its own text experimental.
            return registry.get(form).deserialize_proto(text, ModelProto())
    except _ERRORS as error:
        if _is_too_deep(error):
            raise UsageError(f"{path}: {TOO_DEEP}") from None
        cause = "the text is cut short (truncated)" if unclosed else f"it is not a model in {form}"
        raise UsageError(f"{path}: {cause}: {document.one_line(error)}") from None


def _is_too_deep(error: Exception) -> bool:
    return bool(re.search("too deep|MaxDepth|recursion", str(error), re.IGNORECASE))


def _parse_golden(text: str) -> ModelProto:
    model = document.parse(text)
    if absent := next(filter(is_external, all_tensors(model)), None):
        raise ValueError(f"this golden holds only a fingerprint of the tensor {absent.name!r}")
    return model


def _tokens(text: str, form: str) -> Iterator[re.Match[str]]:
    """Strings, comments and brackets."""
    strings = f"{_STRING}|{_SINGLE_QUOTED}" if form == "textproto" else _STRING
    others = r"(?P<comment>#[^\n]*)|=>|(?P<opening>[(\[{<])|(?P<closing>[)\]}>])"
    return re.finditer(f"{strings}|{others}", text, re.DOTALL)


def comments_in(path: AnyPath) -> list[str]:
    """Those of a readable model that is stored as text. No model in memory holds them."""
    if (form := _format_for(path)) == _BINARY:
        return []
    if (data := read_bytes(path, limits.MAX_PROTOBUF_BYTES)).startswith(_IR_VERSION_TAG):
        return []
    return [it["comment"] for it in _tokens(decode_text(data, path), form) if it["comment"]]


def _unclosed_brackets(text: str, form: str, path: AnyPath) -> int:
    """Refuse nesting that would overflow a parser's stack, and count what stays open."""
    depth = 0
    for token in _tokens(text, form):
        if token["opening"]:
            depth += 1
        elif token["closing"]:
            depth = max(depth - 1, 0)
        if depth > limits.MAX_BRACKET_DEPTH:
            raise UsageError(
                f"{path}: it is nested deeper than the limit of {limits.MAX_BRACKET_DEPTH} brackets"
            )
    return depth


def encode_model(model: ModelProto, path: AnyPath) -> bytes:
    """The model in the format that the extension names, once it reads back as the same model.

    Raises `EncodeError` over 2 GB.
    """
    form = _format_for(path)
    try:
        data: bytes = registry.get(form).serialize_proto(model)
        if len(data) > limits.MAX_PROTOBUF_BYTES:
            raise EncodeError("no reader takes a message over 2 GB")
        if form == _BINARY and len(data) > limits.HEAVY_BYTES:
            return data  # It keeps every field, and reading it would hold the weights thrice.
        if not (lost := losses(model, decode_model(data, path))):
            return data
        problem = f"it would lose {'; '.join(lost)}"
    except (ValueError, TypeError, json_format.Error) as error:
        cause = document.one_line(error).removeprefix(f"{path}: ").partition(": ")[0]
        hint = "; it lacks sparse, complex and 4-bit tensors" if form == _ONNX_TEXT else ""
        problem = f"it could not be read back ({cause}){hint}"
    advice = "" if form == _BINARY else ". Write it as .onnx"
    raise UsageError(f"{path}: not written, as {form} cannot hold this model: {problem}{advice}")
