"""The `[tool.onnx-conformance]` table of the user's pyproject.toml."""

import json
import os
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from onnx_conformance.errors import UsageError
from onnx_conformance.files.disk import read_text

_TABLE = "onnx-conformance"
_TEXT, _TEXTS, _PATH, _PATHS = "a string", "a list of strings", "a path", "a list of paths"
_FLAG, _NUMBER, _INTEGER = "true or false", "a number", "an integer"
_TYPES = {_FLAG: (bool,), _NUMBER: (int, float), _INTEGER: (int,)}
_OF_THE_CHECK = {
    "allow": _TEXTS,
    "atol": _NUMBER,
    "custom-op-library": _PATHS,
    "input-range": _TEXTS,
    "lossy": _FLAG,
    "min-snr": _NUMBER,
    "op-definitions": _PATH,
    "rtol": _NUMBER,
    "runtime": _TEXT,
    "size": _TEXTS,
    "strict-initializers": _FLAG,
}
_KINDS = _OF_THE_CHECK | {
    "op": _TEXTS,
    "opset": _INTEGER,
    "optimizer": _TEXT,
    "optimizer-python": _PATH,
    "optimizer-timeout": _NUMBER,
    "require": _TEXTS,
    "runtime-python": _PATH,
    "runtime-timeout": _NUMBER,
    "speed": _FLAG,
    "time-limit": _NUMBER,
    "without-ops": _TEXTS,
}


def project_defaults() -> dict[str, Any]:
    """By the names that argparse gives the flags."""
    path = _project_file()
    return (
        {} if path is None else {key: _value(path, key, it) for key, it in _table_in(path).items()}
    )


def project_remark(arguments: object) -> str:
    """To follow a verdict: the settings that bear on it and came from the file, if any did."""
    if (path := _project_file()) is None:
        return ""
    settings = [
        f"{key.replace('_', '-')} = {json.dumps(value, ensure_ascii=False)}"
        for key, value in _table_in(path).items()
        # A flag replaces a single value, and adds to a list.
        if key.replace("_", "-") in _OF_THE_CHECK
        and isinstance(getattr(arguments, key, False), list | None)
    ]
    place = Path(os.path.relpath(path)).as_posix()
    return f"; with {', '.join(settings)} from {place}" if settings else ""


def _project_file() -> Path | None:
    """The nearest, with our table or without: one further up belongs to another project."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (path := folder / "pyproject.toml").is_file():
            return path
        if any((folder / name).exists() for name in (".git", ".hg", ".svn")):
            break
    return None


def _table_in(path: Path) -> dict[str, Any]:
    text = read_text(path)
    if _TABLE not in text:  # A broken file without our table is not ours to refuse.
        return {}
    try:
        table = tomllib.loads(text).get("tool", {}).get(_TABLE, {})
    except (tomllib.TOMLDecodeError, AttributeError) as error:
        raise UsageError(f"{path}: is not valid TOML: {error}") from None
    if not isinstance(table, dict):
        raise UsageError(f"{path}: tool.{_TABLE} must be a table")
    return {key.replace("-", "_"): value for key, value in table.items()}


def _value(path: Path, key: str, value: Any) -> Any:
    key = key.replace("_", "-")
    if (kind := _KINDS.get(key)) is None:
        near = get_close_matches(key, _KINDS, n=1)
        hint = f"did you mean {near[0]}?" if near else f"it takes {', '.join(_KINDS)}"
        raise UsageError(f"{path}: [tool.{_TABLE}] has no setting {key!r}; {hint}")
    is_list = kind in (_TEXTS, _PATHS)
    items = value if is_list and isinstance(value, list) else [value]
    if any(type(item) not in _TYPES.get(kind, (str,)) for item in items):
        raise UsageError(f"{path}: {key} in [tool.{_TABLE}] must be {kind}, not {value!r}")
    if kind in (_PATH, _PATHS):
        items = [str(path.parent / Path(item).expanduser()) for item in items]
    return items if is_list else items[0]
