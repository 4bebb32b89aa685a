"""Turns the text of `--optimizer` into the Python source that calls that optimizer."""

import inspect
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from onnx_conformance.errors import UsageError
from onnx_conformance.optimizers.interface import REFERENCE
from onnx_conformance.optimizers.known import KNOWN_OPTIMIZERS

_NAMES = (REFERENCE, *KNOWN_OPTIMIZERS)
_FORMS = "module:function, path/file.py:function or 'cmd:prog {input} {output}'"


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
        is_path = home.endswith(".py") or os.sep in home
        name, source, module = (
            _file(home, function) if is_path else _module(home, function, [Path.cwd()])
        )
        return Adapter(spec, name, source, module, _OWN_PASSES)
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


def _module(module: str, function: str, folders: list[Path]) -> tuple[str, str, str]:
    """The optimizer's name, the source that imports it, and the module with its version."""
    call = f"optimize = from_module({module!r}, {function!r}, {_distinct(folders)!r})"
    return module, _source("module", call), module.partition(".")[0]


def _file(text: str, function: str) -> tuple[str, str, str]:
    path = Path(text).expanduser().resolve()
    if not path.is_file() or path.suffix != ".py":
        raise UsageError(f"{text}: there is no such Python file for the optimizer")
    root = next((p for p in path.parents if not (p / "__init__.py").is_file()), path.parent)
    parts = path.relative_to(root).with_suffix("").parts
    if root != path.parent and all(part.isidentifier() for part in parts):
        # Imported as a part of its package, so that its relative imports work.
        return _module(".".join(parts), function, [root, path.parent, Path.cwd()])
    name = path.stem.replace(".", "_")
    folders = _distinct([path.parent, Path.cwd()])
    call = f"optimize = from_file({str(path)!r}, {name!r}, {function!r}, {folders!r})"
    return path.stem, _source("file", call), name


def _distinct(folders: list[Path]) -> list[str]:
    return list(dict.fromkeys(map(str, folders)))


def _command(spec: str, python: str) -> Adapter:
    try:
        words = shlex.split(spec.removeprefix("cmd:"))
    except ValueError as error:
        raise UsageError(f"cannot split the optimizer {spec!r} into words: {error}") from None
    for placeholder in ("{input}", "{output}"):
        if not any(placeholder in word for word in words[1:]):
            raise UsageError(
                f"the optimizer {spec!r} lacks {placeholder}: "
                "write 'cmd:prog {input} {output}', in quotes"
            )
    program, first_argument = Path(words[0]).name, words[1]
    runs_script = program.startswith("python") and first_argument.endswith(".py")
    if runs_script and not Path(first_argument).is_file():
        raise UsageError(f"{first_argument}: there is no such Python file for the optimizer")
    words[0] = _find_program(words[0], python)
    call = f"def optimize(model):\n    return run_command(model, {words!r}, {str(Path.cwd())!r})"
    name = Path(first_argument).stem if runs_script else program
    return Adapter(spec, name, _source("command", call))


def _find_program(program: str, python: str) -> str:
    """A chosen interpreter's programs come before those on PATH, and our own after them."""
    folders = os.get_exec_path()
    folders.insert(len(folders) if python == sys.executable else 0, str(Path(python).parent))
    found = shutil.which(os.path.expanduser(program), path=os.pathsep.join(folders))  # noqa: PTH111
    if found is None:
        raise UsageError(
            f"{program}: the optimizer's program is missing or not executable; "
            "install it, or give its full path"
        )
    return str(Path(found).absolute())
