"""What results and baselines share on disk: versioned JSON with one record a line."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from onnx_conformance.errors import UsageError
from onnx_conformance.files import read_text, write_atomically

FORMAT = 1
KINDS = {"results": "a results file", "baseline": "a baseline"}
"""The key that holds a file's records tells the kinds apart."""

_MERGE_MARKER = re.compile(r"^(<{7}|={7}|>{7}|\|{7})", re.MULTILINE)

Stored = TypeVar("Stored")


def write_document(
    path: Path, header: Mapping[str, Any], key: str, records: Iterable[Mapping[str, Any]]
) -> None:
    fields = {"format": FORMAT, **header, key: list(records)}
    body = ",\n".join(f"  {_one_line(name)}: {_spelled(value)}" for name, value in fields.items())
    text = f"{{\n{body}\n}}\n"
    # A file name that is not UTF-8 arrives as lone surrogates; this spells them as JSON does.
    write_atomically(path, text.encode(errors="backslashreplace"))


def read_document(path: Path, key: str, schema: type[Stored]) -> tuple[Stored, dict[str, Any]]:
    """The file as the schema, and as it stands. Its records are under `key`."""
    document = _load(path, KINDS[key])
    _check_kind(path, document, key)
    try:
        return msgspec.convert(document, schema), document
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: is not {KINDS[key]} as it stands: {error}") from None


def kind_of(path: Path) -> str:
    """`baseline` or `results`."""
    either = " or ".join(KINDS.values())
    document = _load(path, either)
    for key in KINDS:
        if isinstance(document, dict) and key in document:
            return key
    raise UsageError(f"{path}: is not {either}")


def _spelled(value: Any) -> str:
    if not isinstance(value, list):
        return _one_line(value)
    return "[" + ",".join(f"\n    {_one_line(record)}" for record in value) + "\n  ]"


def _one_line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _load(path: Path, kind: str) -> Any:
    text = read_text(path)
    if not text.strip():
        raise UsageError(f"{path}: is empty, not {kind}")
    if marker := _MERGE_MARKER.search(text):
        line = text.count("\n", 0, marker.start()) + 1
        raise UsageError(f"{path}: has merge markers (line {line}); resolve the conflict first")
    try:
        return json.loads(text, object_pairs_hook=_without_conflicts)
    except RecursionError:
        raise UsageError(f"{path}: is nested too deeply to be {kind}") from None
    except ValueError as error:
        raise UsageError(f"{path}: is not valid JSON: {error}") from None


def _without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The json module would silently keep the last of two values."""
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields and fields[name] != value:
            raise ValueError(f"the key {name!r} appears twice, with values that conflict")
        fields[name] = value
    return fields


def _check_kind(path: Path, document: Any, key: str) -> None:
    fields = document if isinstance(document, dict) else {}
    version = fields.get("format")
    # The version comes first: a newer format may well have other keys.
    if isinstance(version, int | float) and version > FORMAT:
        raise UsageError(
            f"{path}: has format {version}, newer than format {FORMAT}, which this release reads;"
            " upgrade onnx-conformance"
        )
    if not isinstance(fields.get(key), list):
        for other, kind in KINDS.items():
            if isinstance(fields.get(other), list):
                raise UsageError(f"{path}: is {kind}, not {KINDS[key]}")
        raise UsageError(f'{path}: is not {KINDS[key]}: it has no "{key}" list')
    if version != FORMAT:
        raise UsageError(f'{path}: "format" must be the number {FORMAT}, not {version!r}')
