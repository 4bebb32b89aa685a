"""Runs in the optimizer's interpreter, which may be any Python from 3.8 that has onnx."""

from __future__ import annotations

import importlib.metadata
import os
import random
import sys
import traceback
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

import numpy as np
import onnx
import onnx.parser
from google.protobuf.message import EncodeError

from onnx_conformance.errors import Unsupported
from onnx_conformance.process.serving import ending, gave_up, serve

_ADAPTER_FILE = "<adapter>"
_OUR_FOLDER = str(Path(__file__).parent)
_OUT_OF_MEMORY = ("MemoryError", "bad_alloc", "allocate memory", "out of memory")
_TRIVIAL = '<ir_version: 7, opset_import: ["": 13]> g (float[1] x) => (float[1] y) { y = Relu(x) }'


def pack(model: onnx.ModelProto) -> list[bytes]:
    """A model as bytes. Past protobuf's 2 GB, each initializer follows as a part of its own."""
    try:
        return [model.SerializeToString()]
    except (EncodeError, ValueError):
        rest = onnx.ModelProto()
        rest.CopyFrom(model)
        rest.graph.ClearField("initializer")
        return [rest.SerializeToString(), *(t.SerializeToString() for t in model.graph.initializer)]


def unpack(parts: list[bytes]) -> onnx.ModelProto:
    model = onnx.ModelProto()
    model.ParseFromString(parts[0])
    for part in parts[1:]:
        model.graph.initializer.add().ParseFromString(part)
    return model


class WrongType(Exception):
    pass


class Worker:
    """Holds an adapter. A function that is given is its `optimize`."""

    def __init__(self, function: Any = None) -> None:
        self._function = function

    def __call__(self, call: tuple[Any, ...]) -> tuple[Any, dict[str, Any] | None]:
        """Answers `(method, *arguments)` with `(result, None)`, or with `(None, report)`."""
        try:
            return getattr(self, call[0])(*call[1:]), None
        except BaseException as error:  # SystemExit too.
            return None, report(error)

    def load(self, source: str, module: str, folder: str | None) -> str:
        self._folder = folder
        self._reset()
        self._adapter: dict[str, Any] = {"__name__": "adapter", "optimize": self._function}
        exec(compile(source, _ADAPTER_FILE, "exec"), self._adapter)
        if not callable(self._adapter["optimize"]):
            kind = type(self._adapter["optimize"]).__name__
            raise WrongType(f"names an object of type {kind}, not a function")
        if not _is_list_of_names(getattr(self._adapter["optimize"], "passes", [])):
            raise WrongType("has a `passes` attribute that is not a list of distinct names")
        return _version(module)

    def warm_up(self) -> None:
        """Make the imports that wait for the first call, which may find a package missing."""
        self._reset()
        try:
            self._adapter["optimize"](onnx.parser.parse_model(_TRIVIAL))
        except ImportError:
            raise
        except Exception:
            pass  # The cases will show this fault.

    def pass_names(self) -> list[str]:
        return list(self._adapter.get("pass_names", list)())

    def watch(self, parts: list[bytes]) -> object:
        self._reset()
        return self._adapter["watch"](unpack(parts)) if "watch" in self._adapter else None

    def optimize(self, parts: list[bytes], passes: list[str] | None) -> list[bytes]:
        self._reset()
        if passes is None:
            result = self._adapter["optimize"](unpack(parts))
        else:
            result = self._adapter["run_passes"](unpack(parts), passes)
        if not isinstance(result, onnx.ModelProto):
            kind = "None" if result is None else f"an object of type {type(result).__name__}"
            raise WrongType(f"returned {kind}, not a ModelProto")
        return pack(result)

    def _reset(self) -> None:
        """A result must not depend on which calls came before it."""
        if self._folder is not None:
            os.chdir(self._folder)
        random.seed(0)
        np.random.seed(0)
        if onnxruntime := sys.modules.get("onnxruntime"):
            onnxruntime.set_seed(0)  # Some optimizers fold random operators with it.
            onnxruntime.disable_telemetry_events()  # Its Windows build ignores the variable.


def _is_list_of_names(passes: object) -> bool:
    if not isinstance(passes, (list, tuple)):
        return False
    return all(isinstance(it, str) for it in passes) and len(set(passes)) == len(passes)


def report(error: BaseException) -> dict[str, Any]:
    declined = isinstance(error, Unsupported)
    summary = str(error) if declined else _summary(error)
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith((_ADAPTER_FILE, _OUR_FOLDER)):
        frames = frames.tb_next
    lines = [] if _is_ours(error) else traceback.format_exception(type(error), error, frames)
    return {
        "summary": summary,
        "traceback": "".join(lines),
        "declined": declined,
        "gave_up": _is_ours(error) and _command_gave_up(error),
        "out_of_memory": any(isinstance(it, MemoryError) for it in _chain(error)),
        "may_hold_memory": any(sign in summary for sign in _OUT_OF_MEMORY),
    }


def _version(module: str) -> str:
    version = getattr(sys.modules.get(module), "__version__", None)
    if version is not None:
        return str(version).lstrip("v")
    try:
        return importlib.metadata.version(module) if module else ""
    except importlib.metadata.PackageNotFoundError:
        return ""


def _chain(error: BaseException) -> list[BaseException]:
    chain = [error]
    while (cause := chain[-1].__cause__) and cause.__traceback__ and cause not in chain:
        chain.append(cause)
    return chain


def _summary(error: BaseException) -> str:
    """The root cause comes first, since a pass manager wraps every error in the same words."""
    if len(chain := _chain(error)) == 1 or _is_ours(error):
        return _describe(error)
    return f"{_describe(chain[-1])}; and so it {_describe(error)}"


def _is_ours(error: BaseException) -> bool:
    source = traceback.extract_tb(error.__traceback__)[-1].filename
    # The adapter is run from its text, so its classes cannot be imported.
    is_command = isinstance(error, CalledProcessError) or hasattr(error, "gave_up")
    return (is_command and source == _ADAPTER_FILE) or isinstance(error, WrongType)


def _command_gave_up(error: BaseException) -> bool:
    if isinstance(error, CalledProcessError):
        return gave_up(error.returncode)
    return getattr(error, "gave_up", False)


def _describe(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    kind = type(error).__name__
    if _is_ours(error):
        return ending(error.returncode) if isinstance(error, CalledProcessError) else str(error)
    # Where the stack runs out is a matter of chance, and the adapter is not the optimizer.
    is_telling = not isinstance(error, RecursionError) and not frame.filename.startswith("<")
    place = f" in {frame.name} ({Path(frame.filename).name})" if is_telling else ""
    try:
        message = str(error)
    except Exception:
        message = ""
    return f"raised {kind}{place}: {message}" if message else f"raised {kind}{place}"


if __name__ == "__main__":
    serve(Worker())
