"""The `[tool.onnx-conformance]` table of the user's pyproject.toml."""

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
_KINDS = {
    "allow": _TEXTS,
    "atol": _NUMBER,
    "custom-op-library": _PATHS,
    "input-range": _TEXTS,
    "lossy": _FLAG,
    "min-snr": _NUMBER,
    "op-definitions": _PATH,
    "opset": _INTEGER,
    "optimizer": _TEXT,
    "optimizer-python": _PATH,
    "optimizer-timeout": _NUMBER,
    "require": _TEXTS,
    "rtol": _NUMBER,
    "size": _TEXTS,
    "strict-initializers": _FLAG,
    "time-limit": _NUMBER,
    "without-ops": _TEXTS,
}


def project_defaults() -> dict[str, Any]:
    """From the nearest file that has the table, by the names that argparse gives the flags."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        path = folder / "pyproject.toml"
        if path.is_file() and (table := _table_in(path)) is not None:
            settings = {key.replace("_", "-"): value for key, value in table.items()}
            return {key.replace("-", "_"): _value(path, key, it) for key, it in settings.items()}
    return {}


def _table_in(path: Path) -> dict[str, Any] | None:
    text = read_text(path)
    if _TABLE not in text:  # Another project's broken file is not ours to refuse.
        return None
    try:
        table = tomllib.loads(text).get("tool", {}).get(_TABLE)
    except (tomllib.TOMLDecodeError, AttributeError) as error:
        raise UsageError(f"{path}: is not valid TOML: {error}") from None
    if not isinstance(table, dict | None):
        raise UsageError(f"{path}: tool.{_TABLE} must be a table")
    return table


def _value(path: Path, key: str, value: Any) -> Any:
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
