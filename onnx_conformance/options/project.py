"""Fills in a command's options from `[tool.onnx-conformance]` in the user's pyproject.toml."""

import json
import os
from argparse import Namespace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from onnx_conformance.errors import UsageError
from onnx_conformance.files.disk import read_text
from onnx_conformance.options.flags import options_of
from onnx_conformance.options.groups import COMMANDS_OF, CheckOptions, RuleOptions, RuntimeOptions
from onnx_conformance.options.option import Option, path

_TABLE = "onnx-conformance"
_SETTINGS = {it.key: it for group in COMMANDS_OF for it in group.declared() if it.in_project}
_BEAR_ON_A_VERDICT = (*RuleOptions.declared(), *CheckOptions.declared(), *RuntimeOptions.declared())
_TOML_TYPES: dict[object, tuple[str, tuple[type, ...]]] = {
    bool: ("true or false", (bool,)),
    float: ("a number", (int, float)),
    int: ("an integer", (int,)),
    str: ("a string", (str,)),
    path: ("a path", (str,)),
}


def with_settings(command: str, flags: Namespace) -> Namespace:
    """A copy in which each option has its value: a flag's, else the file's, else its default.

    `project_remark` is to follow a verdict. It names the file's settings that bear on it.
    """
    file = _project_file()
    table = _table_in(file) if file else {}
    settings = {key: _checked(file, key, it) for key, it in table.items()} if file else {}
    values, named = {}, []
    for name, option in options_of(command).items():
        given, setting = getattr(flags, name), settings.get(option.key)
        if not option.in_project or not (given is None or option.collect):
            setting = None
        values[name] = _value(option, given, setting)
        if setting is not None and option in _BEAR_ON_A_VERDICT:
            named.append(f"{option.key} = {json.dumps(table[option.key], ensure_ascii=False)}")
    place = Path(os.path.relpath(file)).as_posix() if file and named else ""
    remark = f"; with {', '.join(named)} from {place}" if named else ""
    return Namespace(**vars(flags) | values, project_remark=remark)


def _value(option: Option, given: Any, setting: Any) -> Any:
    """A flag replaces a single value or that of one name, and adds to a list."""
    if option.collect is None:
        return next((it for it in (given, setting) if it is not None), option.default)
    try:
        if isinstance(option.default, dict):
            return option.collect(setting or ()) | option.collect(given)
        return option.collect([*(setting or ()), *given]) if given or setting else option.default
    except ValueError as error:
        raise UsageError(f"--{option.key} {error}") from None


def _project_file() -> Path | None:
    """The nearest, with our table or without: one further up belongs to another project."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (file := folder / "pyproject.toml").is_file():
            return file
        if any((folder / name).exists() for name in (".git", ".hg", ".svn")):
            break
    return None


def _table_in(file: Path) -> dict[str, Any]:
    text = read_text(file)
    if _TABLE not in text:  # A broken file without our table is not ours to refuse.
        return {}
    import tomllib  # Few runs have the table, and the others start sooner without it.

    try:
        table = tomllib.loads(text).get("tool", {}).get(_TABLE, {})
    except (tomllib.TOMLDecodeError, AttributeError) as error:
        raise UsageError(f"{file}: is not valid TOML: {error}") from None
    if not isinstance(table, dict):
        raise UsageError(f"{file}: tool.{_TABLE} must be a table")
    return {key.replace("_", "-"): value for key, value in table.items()}


def _checked(file: Path, key: str, value: Any) -> Any:
    if (option := _SETTINGS.get(key)) is None:
        near = get_close_matches(key, _SETTINGS, n=1)
        hint = f"did you mean {near[0]}?" if near else f"it takes {', '.join(sorted(_SETTINGS))}"
        raise UsageError(f"{file}: [tool.{_TABLE}] has no setting {key!r}; {hint}")
    kind, types = _TOML_TYPES[option.type if option.metavar else bool]
    items = value if option.collect and isinstance(value, list) else [value]
    if any(type(item) not in types for item in items):
        kind += " or a list of them" if option.collect else ""
        raise UsageError(f"{file}: {key} in [tool.{_TABLE}] must be {kind}, not {value!r}")
    if option.type is path:
        items = [file.parent / path(item) for item in items]
    return items if option.collect else items[0]
