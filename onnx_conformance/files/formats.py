"""The four encodings of a model: binary, ONNX text, protobuf text and JSON."""

import re
from pathlib import Path

import onnx.parser
import onnx.printer
from google.protobuf import json_format, text_format
from google.protobuf.message import DecodeError, EncodeError
from onnx import ModelProto, TensorProto, numpy_helper

from onnx_conformance.errors import UsageError
from onnx_conformance.files import limits
from onnx_conformance.files.disk import AnyPath, decode_text, encoding_of
from onnx_conformance.files.external import all_tensors, entries_of, is_external
from onnx_conformance.files.golden_text import document
from onnx_conformance.files.impostors import impostor
from onnx_conformance.protos.walk import all_nodes

BINARY, ONNX_TEXT, PROTOBUF_TEXT, JSON = "binary ONNX", "ONNX text", "protobuf text", "JSON"
TOO_DEEP = f"it is nested deeper than the limit of {limits.MAX_SUBGRAPH_DEPTH} subgraphs"

_GOLDEN_HEADER = "# onnx-conformance golden"
_BY_SUFFIX = {
    **dict.fromkeys((".onnxtxt", ".onnxtext"), ONNX_TEXT),
    **dict.fromkeys((".txtpb", ".textproto", ".prototxt", ".pbtxt"), PROTOBUF_TEXT),
    **dict.fromkeys((".json", ".onnxjson"), JSON),
}
_NEVER_IN_TEXT = re.compile(rb"[\0-\x08\x0e-\x19\xff]")
_LEADING_COMMENTS = re.compile(r"(?:\s++|#[^\n]*+)*+")
_FIELD = re.compile(rf"(?:{'|'.join(ModelProto.DESCRIPTOR.fields_by_name)})\s*[:{{]")
# The closing quotes are optional, or a string left open would be scanned again and again.
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_SINGLE_QUOTED = r"'(?:[^'\\\n]++|\\.)*+'?"


def format_for(path: AnyPath) -> str:
    """The encoding in which a file of this name is written."""
    return _BY_SUFFIX.get(Path(path).suffix.lower(), BINARY)


def decode_model(data: bytes, path: AnyPath) -> ModelProto:
    """Parse a model, telling its encoding from its content."""
    if not data:
        raise UsageError(f"{path}: the file is empty")
    if description := impostor(data):
        raise UsageError(f"{path}: it is {description}")
    if encoding_of(data) == "utf-8" and _NEVER_IN_TEXT.search(data, 0, limits.KIB):
        return _decode_binary(data, path)
    if len(data) > limits.MAX_TEXT_BYTES:
        limit = limits.readable_size(limits.MAX_TEXT_BYTES)
        raise UsageError(f"{path}: it is larger than the limit of {limit} for a model as text")
    return _decode_text(decode_text(data, path), path)


def _decode_binary(data: bytes, path: AnyPath) -> ModelProto:
    model = ModelProto()
    try:
        model.ParseFromString(data)
        return model
    except DecodeError as error:
        if re.search("depth|recursion", str(error), re.IGNORECASE):
            cause = TOO_DEEP
        elif data.startswith(b"\x08"):  # The tag of ir_version, which every writer puts first.
            cause = "the model is cut short (truncated) or corrupt; copy or download it again"
        else:
            cause = "it is not an ONNX model, or it is corrupt"
    raise UsageError(f"{path}: {cause}")


def _decode_text(text: str, path: AnyPath) -> ModelProto:
    body = _LEADING_COMMENTS.sub("", text, count=1)
    if not body:
        raise UsageError(f"{path}: the file is empty but for blank space or comments")
    if description := impostor(body[: limits.KIB].encode()):
        raise UsageError(f"{path}: it is {description}")
    if "\0" in text:  # The native parser would take it for the end.
        raise UsageError(f"{path}: it is not an ONNX model, or it is corrupt")
    if re.search(r"^<{7} ", text, re.MULTILINE):
        raise UsageError(f"{path}: it holds merge conflict markers")
    form = JSON if body[0] in "{[" else PROTOBUF_TEXT if _FIELD.match(body) else ONNX_TEXT
    unclosed = _unclosed_brackets(text, form, path)
    try:
        return _parse(text, form)
    except RecursionError:
        raise UsageError(f"{path}: {TOO_DEEP}") from None
    except (
        onnx.parser.ParseError,
        text_format.Error,
        json_format.Error,
        DecodeError,
        # The native parser's number conversions raise these.
        ValueError,
        IndexError,
        RuntimeError,
        TypeError,
    ) as error:
        reason = _one_line(error)
    if re.search("too deep|MaxDepth|recursion", reason):
        raise UsageError(f"{path}: {TOO_DEEP}")
    cause = f"the {form} is cut short (truncated)" if unclosed else f"it is not a model in {form}"
    raise UsageError(f"{path}: {cause}: {reason}")


def _parse(text: str, form: str) -> ModelProto:
    model = ModelProto()
    if form == JSON:
        json_format.Parse(text, model)
    elif form == PROTOBUF_TEXT:
        text_format.Parse(text, model)
    elif text.lstrip().startswith(_GOLDEN_HEADER):
        model = _parse_golden(text)
    else:
        model = onnx.parser.parse_model(text)
    return model


def _parse_golden(text: str) -> ModelProto:
    model = document.parse(text)
    if absent := next(filter(is_external, all_tensors(model)), None):
        raise ValueError(f"this golden holds only a fingerprint of the tensor {absent.name!r}")
    return model


def _unclosed_brackets(text: str, form: str, path: AnyPath) -> int:
    """Refuse nesting that would overflow a parser's stack, and count what stays open."""
    strings = f"{_STRING}|{_SINGLE_QUOTED}" if form == PROTOBUF_TEXT else _STRING
    depth = 0
    for token in re.finditer(rf"{strings}|#[^\n]*|=>|([(\[{{<])|([)\]}}>])", text, re.DOTALL):
        if token[1]:
            depth += 1
        elif token[2]:
            depth = max(depth - 1, 0)
        if depth > limits.MAX_BRACKET_DEPTH:
            raise UsageError(
                f"{path}: it is nested deeper than the limit of {limits.MAX_BRACKET_DEPTH} brackets"
            )
    return depth


def _one_line(error: Exception) -> str:
    message = error.args[0] if error.args else type(error).__name__
    text = message.decode(errors="replace") if isinstance(message, bytes) else str(message)
    line = "".join(letter for letter in " ".join(text.split()) if letter.isprintable())
    return line if len(line) <= 300 else f"{line[:150]} ... {line[-150:]}"


def encode_model(model: ModelProto, path: AnyPath) -> bytes:
    """The model in the encoding that the extension asks for; `EncodeError` over 2 GB."""
    form = format_for(path)
    if form == JSON:
        return str(json_format.MessageToJson(model, preserving_proto_field_name=True)).encode()
    if form == PROTOBUF_TEXT:
        return str(text_format.MessageToString(model)).encode()
    if form == ONNX_TEXT:
        return _encode_onnx_text(model, path)
    data: bytes = model.SerializeToString()
    if len(data) > limits.MAX_PROTOBUF_BYTES:
        raise EncodeError("no reader takes a message over 2 GB")
    return data


def _encode_onnx_text(model: ModelProto, path: AnyPath) -> bytes:
    """onnx's printer passes over what its syntax lacks, so the text is read back."""
    try:
        data = onnx.printer.to_text(model).encode()
        is_whole = _contents(decode_model(data, path)) == _contents(model)
    except (ValueError, TypeError):
        is_whole = False
    if not is_whole:
        raise UsageError(
            f"{path}: ONNX text cannot hold all of this model, such as sparse, complex or 4-bit "
            "tensors; write it as .onnx or .txtpb"
        )
    return data


def _contents(model: ModelProto) -> list[object]:
    """What a model computes with, however its tensors are encoded."""
    nodes = [node for body in (model.graph, *model.functions) for node in all_nodes(body)]
    return [
        *((node.op_type, node.input, node.output, len(node.attribute)) for node in nodes),
        *((tensor.data_type, tensor.dims, _values(tensor)) for tensor in all_tensors(model)),
    ]


def _values(tensor: TensorProto) -> object:
    if is_external(tensor):
        return entries_of(tensor)
    if tensor.data_type == TensorProto.STRING:
        return tensor.string_data
    array = numpy_helper.to_array(tensor)
    is_nan = array != array
    return is_nan.tobytes(), array[~is_nan].tobytes()
