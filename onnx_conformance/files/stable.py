"""Words what another program printed in the same way on every run."""

import re
from pathlib import PurePath
from tempfile import gettempdir

from onnx_conformance.files.relative import SLASH, pattern_of, with_relative_paths

SCRATCH_PREFIX = "onnx-optimizer-"
_MAX_LENGTH = 400
_MAX_OUTPUT = 8000
_LOADED_MODULES = re.compile(r"^Extension modules: .*", re.MULTILINE)
_FAULT_HANDLER = re.compile("Fatal Python error: |Windows fatal exception: ")
_LIBRARIES = (
    rf"{SLASH}(?:(?:site|dist)-packages|(?:python3\.\d+t?|Lib)(?![/\\]+\w+-packages)){SLASH}"
)
_VARYING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\x1b\[[0-9;]*[A-Za-z]", ""),
        (rf"[^\s'\"(]*/{SCRATCH_PREFIX}\w+(/[^/\s'\")]+)?", "<temp>"),
        (r"(/var)?/tmp/tmp\w{8}", "<temp>"),
        (rf"(?<=File \")[^\"\n]*{_LIBRARIES}|[^\s'\"(]*{_LIBRARIES}", ""),
        (r"\b0x[0-9a-fA-F]{6,}\b", "<address>"),
        (r"\b\d{14,15}\b", "<address>"),
        (r"(?i)\b(pid|process|thread)([ =:]+)\d+", r"\1\2<id>"),
        (r"(\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d([.,]\d+)?", "<time>"),
        (r"\b\d+\.\d+ ?(ms|s|sec|seconds)\b", "<time>"),
    ]
]


def stable_output(text: str) -> str:
    """Its end, without absolute paths, addresses, process ids or times."""
    text = _LOADED_MODULES.sub("", text)[-_MAX_OUTPUT:].encode(errors="replace").decode()
    text = re.sub(r'(?<=File ")[^"\n]+', lambda it: PurePath(it[0]).as_posix(), text)
    inside = rf"(?:tmp\w{{8}}\b|{SCRATCH_PREFIX})[^\s'\")]*"
    text = re.sub(f"{pattern_of(gettempdir())}{SLASH}({inside})", _as_on_linux, text)
    for pattern, replacement in _VARYING:
        text = pattern.sub(replacement, text)
    return with_relative_paths(text.strip(), must_resolve=False)


def _as_on_linux(match: re.Match[str]) -> str:
    return f"/tmp/{re.sub(SLASH, '/', match[1])}"


def stable(text: str) -> str:
    """The same as one short line."""
    line = _one_line(text[: 4 * _MAX_LENGTH])
    return line if len(line) <= _MAX_LENGTH else line[:_MAX_LENGTH] + "..."


def stable_ends(text: str) -> str:
    """One short line with both ends of a chain of errors, whose cause comes last."""
    line, head = _one_line(text), _MAX_LENGTH // 4
    return line if len(line) <= _MAX_LENGTH else f"{line[:head]} ... {line[head - _MAX_LENGTH :]}"


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", stable_output(text)).strip()


def with_last_line(summary: str, output: str, gave_up: bool) -> str:
    """A program that gives up says why in its last line. Before a segfault, that line is noise."""
    lines = _FAULT_HANDLER.split(output)[0].strip().splitlines()
    return f"{summary}: {lines[-1]}" if gave_up and lines else summary
