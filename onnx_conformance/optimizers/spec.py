"""Turns the text of `--optimizer` into the Python source that calls that optimizer."""

import inspect
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from onnx_conformance.errors import UsageError
from onnx_conformance.files.relative import relative_path, with_relative_paths
from onnx_conformance.files.shell import split_command
from onnx_conformance.optimizers.interface import REFERENCE
from onnx_conformance.optimizers.known import KNOWN_OPTIMIZERS

_NAMES = (REFERENCE, *KNOWN_OPTIMIZERS)
_FORMS = 'module:function, path/file.py:function or "cmd:prog {input} {output}"'


_OWN_PASSES = """\
function = optimize


def pass_names():
    return getattr(function, "passes", [])


def run_passes(model, passes):
    return function(model, passes=passes)
"""
_NAMELESS = "optimize = None  # The function has no name by which to import it: put it here.\n"


@dataclass(frozen=True)
class Adapter:
    spec: str
    name: str
    source: str
    """Defines `optimize(model)`."""
    module: str = ""
    """The module that knows the optimizer's version."""
    source_for_passes: str = ""
    """Follows `source`, and defines `pass_names()` and `run_passes(model, passes)`."""
    allow: frozenset[str] = frozenset()
    lossy: bool = False
    session_level: str = ""
    files: tuple[str, ...] = ()
    """The user's own files that `source` names, from the working directory."""
    shared_source: str | None = None
    """For a reproducer, where `source` may hold absolute paths."""

    @property
    def whole_source(self) -> str:
        return f"{self.source}\n{self.source_for_passes}"


def find_adapter(spec: str, python: str = sys.executable) -> Adapter:
    """Relative paths and modules are looked up from the working directory."""
    if known := KNOWN_OPTIMIZERS.get(spec):
        source, _, for_passes = _source(known.adapter).partition("# Passes alone\n")
        if known.setting:
            name = known.setting.split()[0]
            source = re.sub(rf"^{name} = .*", known.setting, source, count=1, flags=re.MULTILINE)
        return Adapter(
            spec,
            spec,
            source,
            known.package,
            for_passes,
            known.allow,
            known.lossy,
            known.session_level,
        )
    if spec.startswith("cmd:"):
        return _command(spec, python)
    home, _, function = spec.rpartition(":")
    if home and _is_dotted_name(function):
        is_path = home.endswith(".py") or os.sep in home or "/" in home
        return _file(home, function) if is_path else _module(spec, home, function, [Path()])
    hint = "".join(f" Did you mean {name}?" for name in get_close_matches(spec, _NAMES, n=1))
    raise UsageError(f"unknown optimizer {spec!r}: use {', '.join(_NAMES)}, {_FORMS}.{hint}")


def adapter_for_function(function: Callable[..., Any]) -> Adapter:
    """Its source, which only a reproducer runs, imports the function where that has a name."""
    name = getattr(function, "__qualname__", "<function>")
    file = inspect.getsourcefile(function) if inspect.isfunction(function) else None
    if file and Path(file).is_file() and _is_dotted_name(name):
        return replace(find_adapter(f"{file}:{name}"), name=name)
    return Adapter(name, name, _NAMELESS, "", _OWN_PASSES)


def _source(adapter: str, last_lines: str = "") -> str:
    text = (Path(__file__).with_name("adapters") / f"{adapter}.py").read_text(encoding="utf-8")
    return f"{text}\n\n{last_lines}\n" if last_lines else text


def _is_dotted_name(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))


def _module(spec: str, module: str, function: str, folders: list[Path]) -> Adapter:
    source = _source(
        "module", f"optimize = from_module({module!r}, {function!r}, {_relative(folders)!r})"
    )
    package = module.partition(".")[0]
    files = _relative([it for end in ("", ".py") if (it := folders[0] / (package + end)).exists()])
    return Adapter(spec, module, source, package, _OWN_PASSES, files=tuple(files))


def _file(text: str, function: str) -> Adapter:
    path = Path(text).expanduser().resolve()
    if not path.is_file() or path.suffix != ".py":
        raise UsageError(f"{text}: there is no such Python file for the optimizer")
    spec = f"{relative_path(text) if Path(text).is_absolute() else text}:{function}"
    root = next((p for p in path.parents if not (p / "__init__.py").is_file()), path.parent)
    parts = path.relative_to(root).with_suffix("").parts
    if root != path.parent and all(part.isidentifier() for part in parts):
        # Imported as a part of its package, so that its relative imports work.
        return _module(spec, ".".join(parts), function, [root, path.parent, Path()])
    name, file = path.stem.replace(".", "_"), relative_path(path)
    call = f"from_file({file!r}, {name!r}, {function!r}, {_relative([path.parent, Path()])!r})"
    source = _source("file", f"optimize = {call}")
    return Adapter(spec, path.stem, source, name, _OWN_PASSES, files=(file,))


def _relative(paths: list[Path]) -> list[str]:
    return list(dict.fromkeys(map(relative_path, paths)))


def _command(spec: str, python: str) -> Adapter:
    try:
        words = split_command(spec.removeprefix("cmd:"))
    except ValueError as error:
        raise UsageError(f"cannot split the optimizer {spec!r} into words: {error}") from None
    for placeholder in ("{input}", "{output}"):
        if not any(placeholder in word for word in words[1:]):
            raise UsageError(
                f"the optimizer {spec!r} lacks {placeholder}: "
                'write "cmd:prog {input} {output}", in quotes'
            )
    program, first_argument = Path(words[0]).name, words[1]
    runs_script = program.startswith("python") and first_argument.endswith(".py")
    if runs_script and not Path(first_argument).is_file():
        raise UsageError(f"{first_argument}: there is no such Python file for the optimizer")
    shared = list(map(with_relative_paths, words))
    files = list(map(relative_path, filter(os.path.isfile, words)))
    is_chosen = python != sys.executable
    typed_source, shared_source = (
        _source("command", f"optimize = from_command({it!r}, {files!r}, {is_chosen})")
        for it in (words, shared)
    )
    return Adapter(
        with_relative_paths(spec),
        Path(first_argument).stem if runs_script else program,
        typed_source,
        files=tuple(files),
        shared_source=shared_source,
    )
