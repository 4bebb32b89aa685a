"""The child's side of `Child`: a script defines a handler and calls `serve(handler)`.

This file is also the program that the child starts with, under any Python from 3.8, so it uses
the standard library alone.
"""

from __future__ import annotations

import importlib.util
import os
import pickle
import resource
import runpy
import socket
import struct
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable

CHANNEL_VARIABLE = "ONNX_CONFORMANCE_CHANNEL"
_HEADER = struct.Struct("<QQ")  # The pickle's size, and how many buffers follow it.
_SMALL = 1 << 16  # Copying this many bytes costs less than another system call.


def send(message: object, write: Callable[[memoryview], int]) -> None:
    """Pickle a message. Big arrays go straight from their memory, without a copy."""
    buffers: list[memoryview] = []

    def stays_in_pickle(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < _SMALL:
            return True
        buffers.append(buffer.raw())
        return False

    body = pickle.dumps(message, protocol=5, buffer_callback=stays_in_pickle)
    sizes = struct.pack(f"<{len(buffers)}Q", *map(len, buffers))
    header = _HEADER.pack(len(body), len(buffers)) + sizes
    parts = [header + body] if len(body) < _SMALL else [header, body]
    for rest in [memoryview(part) for part in parts] + buffers:
        while rest:
            rest = rest[write(rest) :]


def receive(read_into: Callable[[memoryview], int]) -> Any:
    """The next message. Raises EOFError where the other side has gone."""

    def read(size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            count = read_into(rest)
            if not count:
                raise EOFError
            rest = rest[count:]
        return data

    body_size, buffer_count = _HEADER.unpack(read(_HEADER.size))
    sizes = struct.unpack(f"<{buffer_count}Q", read(8 * buffer_count))
    body = read(body_size)
    return pickle.loads(body, buffers=[read(size) for size in sizes])


def serve(handler: Callable[[Any], object]) -> None:
    """Answer requests until the parent leaves. An exception in the handler ends the child."""
    channel = socket.socket(fileno=int(os.environ.pop(CHANNEL_VARIABLE)))
    channel.setblocking(True)
    channel.set_inheritable(False)
    send("ready", channel.send)
    while True:
        try:
            request = receive(channel.recv_into)
        except EOFError:
            return
        send(handler(request), channel.send)
        del request  # It may hold gigabytes.


def _import_package(folder: Path) -> None:
    """Import the parent's copy of this package, and nothing that is installed beside it."""
    spec = importlib.util.spec_from_file_location("onnx_conformance", folder / "__init__.py")
    assert spec is not None and spec.loader is not None
    sys.modules[spec.name] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)


def _launch(script: str) -> None:
    with suppress(OSError, ValueError):  # Crashes are expected here, and should not litter.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _import_package(Path(__file__).parents[1])
    sys.argv = [script]
    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    _launch(sys.argv[-1])
