"""The child's side of `Child`: a script defines a handler and calls `serve(handler)`.

This file is also the program that the child starts with, under any Python from 3.8, so it uses
the standard library alone.
"""

from __future__ import annotations

import importlib.util
import mmap
import os
import pickle
import runpy
import signal
import struct
import sys
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable

READY = b"onnx-conformance is ready\n"
STEP = struct.Struct("qd")
_step: bytearray | mmap.mmap = bytearray(STEP.size)
# Windows' exit codes for a crash. With the signals' names, a baseline holds on every system.
_CRASHES = {
    0xC0000005: "SIGSEGV",
    0xC00000FD: "SIGSEGV",
    0xC000001D: "SIGILL",
    0xC0000094: "SIGFPE",
    0xC0000095: "SIGFPE",
    0xC0000374: "SIGABRT",
    0xC0000409: "SIGABRT",
}


def ending(returncode: int) -> str:
    """Such as `was killed by SIGSEGV` or `exited with code 3`."""
    name = _signal_name(returncode)
    return f"was killed by {name}" if name else f"exited with code {returncode}"


def gave_up(returncode: int) -> bool:
    """Whether the program chose to end, and so may have said why."""
    return _signal_name(returncode) in (None, "SIGABRT")


def _signal_name(returncode: int) -> str | None:
    names = {**{-it.value: it.name for it in signal.Signals}, **_CRASHES}
    return names.get(returncode, f"signal {-returncode}" if returncode < 0 else None)


def announce(step: int, cpu_seconds: float) -> None:
    """Tell the parent, through shared memory, which step runs and when it counts as hung."""
    STEP.pack_into(_step, 0, step, cpu_seconds)


def send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, protocol=5)  # It writes big arrays straight from their memory.
    pipe.flush()


def serve(handler: Callable[[Any], object]) -> None:
    """Answer requests until the parent leaves. An exception in the handler ends the child."""
    global _step
    # Only the standard streams are inherited on every system. Move them out of the handler's way.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    flags = os.O_RDWR | getattr(os, "O_TEMPORARY", 0)  # As the parent has opened it.
    _step = mmap.mmap(os.open(os.environ.pop("ONNX_CONFORMANCE_STEP"), flags), STEP.size)
    replies.write(READY)
    send(os.getpid(), replies)
    while requests.peek():
        send(handler(pickle.load(requests)), replies)


def _crash_quietly() -> None:
    """Crashes are expected: they should leave no core file, and wait at no dialog box."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.SetErrorMode(msvcrt.SEM_FAILCRITICALERRORS | msvcrt.SEM_NOGPFAULTERRORBOX)
    else:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _launch(script: str) -> None:
    _crash_quietly()
    # The parent's copy of this package, and nothing that is installed beside it.
    spec = importlib.util.spec_from_file_location(
        "onnx_conformance", Path(__file__).parents[1] / "__init__.py"
    )
    assert spec is not None and spec.loader is not None
    sys.modules[spec.name] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    sys.argv = [script]
    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    _launch(sys.argv[-1])
