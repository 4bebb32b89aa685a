"""Turns the text of `--runtime` into all that it takes to start that runtime."""

import inspect
import os
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from uuid import uuid4

from onnx_conformance.errors import UsageError
from onnx_conformance.files.relative import relative_path
from onnx_conformance.options.groups import RuntimeOptions
from onnx_conformance.process.interpreters import find_python

NARROW_INTEGERS, NARROW_FLOATS = "int64-as-int32", "float64-as-float32"
RUNTIME_POLICIES = (NARROW_FLOATS, NARROW_INTEGERS)
KNOWN_RUNTIMES: dict[str, tuple[str, ...]] = {
    # Its page "CPU Device" lists no 64-bit type among those in which it computes.
    "openvino": (NARROW_FLOATS, NARROW_INTEGERS),
    "tract": (),
    "opencv": (),
    "tvm": (),
}
"""Each with the policies that its own docs declare. Its adapter and its extra have its name."""
DEFAULT_RUNTIME = "onnxruntime:CPUExecutionProvider"
_FORMS = f"{', '.join(KNOWN_RUNTIMES)}, onnxruntime:PROVIDER, backend:MODULE or module:function"
_DOTTED = r"[^\W\d]\w*(\.\w+)*"
_WITH_AN_ARGUMENT = re.compile(rf"(onnxruntime|backend):({_DOTTED})|({_DOTTED}|.+\.py):{_DOTTED}")

Spec = str | Callable[..., Any]


@dataclass(frozen=True)
class Runtime:
    spec: str
    source: str = field(repr=False)
    """Its adapter."""
    python: str = sys.executable
    timeout: float | None = None
    """For one load or one run."""
    folder: str = ""
    """Its working directory, in which the user's own modules are looked up."""
    files: tuple[str, ...] = ()
    """The user's own files that it consists of, from that folder."""
    token: str = ""
    """New for each use of the user's own code, which may have been edited since a child read it."""
    passes: tuple[str, ...] | None = None
    """Those that run; None for all."""

    @property
    def allow(self) -> tuple[str, ...]:
        return KNOWN_RUNTIMES.get(self.spec, ())

    @property
    def options(self) -> dict[str, object]:
        """The options that choose it."""
        python = None if self.python == sys.executable else self.python
        return {"runtime": self.spec, "runtime_python": python, "runtime_timeout": self.timeout}


def find_runtime(
    spec: Spec | None, python: str | os.PathLike[str] | None = None, timeout: float | None = None
) -> Runtime | None:
    """Raises UsageError on what names no runtime. Whether it is installed shows as it starts."""
    if spec is None:
        if python is not None:
            raise UsageError("--runtime-python needs --runtime")
        return None
    if timeout is not None and not timeout > 0:
        raise UsageError(f"the runtime's timeout must be more than 0 seconds, not {timeout:g}")
    interpreter = sys.executable if python is None else find_python(python, "runtime")
    spec = spec if isinstance(spec, str) else _name_of(spec)
    if spec in KNOWN_RUNTIMES:
        return Runtime(spec, _source(spec), interpreter, timeout)
    if (match := _WITH_AN_ARGUMENT.fullmatch(spec)) is None:
        near = get_close_matches(spec.lower(), [*KNOWN_RUNTIMES, DEFAULT_RUNTIME], 1, cutoff=0.5)
        hint = "".join(f" Did you mean {it}?" for it in near)
        raise UsageError(f"unknown runtime {spec!r}: use {_FORMS}.{hint}")
    if match[1] == "onnxruntime":
        return Runtime(spec, _source(match[1], match[2]), interpreter, timeout)
    home, _, function = spec.rpartition(":")
    package = (match[2] or home).partition(".")[0]
    files = [it for it in (package, f"{package}.py") if Path(it).exists()]
    if home.endswith(".py"):
        if not Path(home).expanduser().is_file():
            raise UsageError(f"{home}: there is no such Python file for the runtime")
        files = [relative_path(home)]
        spec = f"{files[0]}:{function}"
    source = _source(match[1], match[2]) if match[1] else _source("function", spec)
    return Runtime(spec, source, interpreter, timeout, str(Path.cwd()), tuple(files), uuid4().hex)


def chosen_runtime(options: Mapping[str, Any]) -> Runtime | None:
    """An optimizer's time limit serves the runtime too."""
    chosen = RuntimeOptions.among(options)
    timeout = chosen.runtime_timeout
    timeout = options.get("optimizer_timeout") if timeout is None else timeout
    return find_runtime(chosen.runtime or None, chosen.runtime_python, timeout)


def in_checkout(runtime: Runtime, folder: Path) -> Runtime:
    """One that came from this checkout after all would be held to itself, and always pass."""
    if not runtime.files or not all((folder / it).exists() for it in runtime.files):
        raise UsageError(f"{folder}: that checkout has no file of the runtime {runtime.spec}")
    return replace(runtime, folder=str(folder.resolve()))


def _name_of(function: Callable[..., Any]) -> str:
    """It runs in another process, which must be able to import it."""
    file = inspect.getsourcefile(function) if inspect.isfunction(function) else None
    if file is None or "<" in function.__qualname__ or function.__module__ == "__main__":
        raise UsageError(
            "a runtime runs in a child process: give a spec, or a function that is defined at"
            " the top of a module other than the main script"
        )
    is_in_a_package = Path(file).with_name("__init__.py").is_file()
    return f"{function.__module__ if is_in_a_package else file}:{function.__qualname__}"


def _source(adapter: str, argument: str = "") -> str:
    text = (Path(__file__).with_name("adapters") / f"{adapter}.py").read_text(encoding="utf-8")
    return text.replace('ARGUMENT = ""', f"ARGUMENT = {argument!r}")
