"""The stored format: comment lines that give its version and key, then ONNX text."""

import re

import onnx.parser
from onnx import ModelProto

from onnx_conformance.errors import UsageError
from onnx_conformance.files.disk import normalized
from onnx_conformance.files.external import all_tensors
from onnx_conformance.files.golden_text.outline import summary
from onnx_conformance.files.golden_text.printer import Printer
from onnx_conformance.files.golden_text.tensors import restore

FORMAT = 1
# The native parser's number conversions raise the built-in ones.
PARSER_ERRORS = (onnx.parser.ParseError, ValueError, RuntimeError, IndexError, MemoryError)
_MAX_BODY = 95_000  # leaves room for the header, and for line ends turned into CRLF
_HEADER = "# onnx-conformance golden, format "
# The most values that a tensor may have to be written out; the second is for long graphs.
_LIMITS = (256, 8)


class UnreadableGolden(UsageError):
    """The text is damaged. Storing the golden again mends it."""


class NewerGolden(UsageError):
    """A later release wrote the text. This one must neither judge by it nor replace it."""


def render(model: ModelProto, key: str | None = None) -> str:
    """Deterministic ONNX text of less than 100 KB. `key` is its place in a folder of goldens."""
    header = f"{_HEADER}{FORMAT}\n" + (f"# key: {key}\n" if key else "")
    for limit in _LIMITS:
        text = Printer(limit).model(model)
        if len(text) < _MAX_BODY:
            return header + text
    return header + Printer(_LIMITS[-1]).model(summary(model))


def as_text(model: ModelProto) -> str:
    """For a message or a terminal."""
    return without_header(render(model)).strip()


def parse(text: str) -> ModelProto:
    """The stored model, seeded weights drawn again. A fingerprinted tensor has no data."""
    text = normalized(text)
    refuse_newer(text)
    if re.search(r"^(<{7}|>{7})( |$)", text, re.MULTILINE):
        raise UnreadableGolden("it holds merge conflict markers")
    if not text.strip():
        raise UnreadableGolden("it is empty")
    try:
        model = onnx.parser.parse_model(text)
        for tensor in all_tensors(model):
            restore(tensor)
    except PARSER_ERRORS as error:
        raise UnreadableGolden(f"it is not ONNX text: {one_line(error)}") from error
    return model


def one_line(error: Exception) -> str:
    """A parser's complaint, which may be bytes and may quote the whole file."""
    message = error.args[0] if error.args else type(error).__name__
    text = message.decode(errors="replace") if isinstance(message, bytes) else str(message)
    line = "".join(letter for letter in " ".join(text.split()) if letter.isprintable())
    return line if len(line) <= 300 else f"{line[:150]} ... {line[-150:]}"


def format_of(text: str) -> int | None:
    """None where the text does not start as a golden does."""
    header = re.match(rf"\s*{_HEADER}(\d{{1,9}})\b", text)
    return int(header[1]) if header else None


def key_of(text: str) -> str | None:
    line = re.search(r"^# key: (\S+)", text, re.MULTILINE)
    return line[1] if line else None


def without_header(text: str) -> str:
    return re.sub(r"\A(?:#.*\n)*", "", text)


def refuse_newer(text: str) -> None:
    version = format_of(text)
    if version is not None and version > FORMAT:
        raise NewerGolden(
            f"it has format {version}, and this release reads up to format {FORMAT}: "
            "upgrade onnx-conformance"
        )
