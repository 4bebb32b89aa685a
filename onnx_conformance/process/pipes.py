"""A child's pipes. Each has a thread, since Windows can wait for a pipe only by blocking."""

import os
import pickle
from contextlib import suppress
from queue import Empty, SimpleQueue
from subprocess import Popen
from threading import Thread
from typing import Any

from onnx_conformance.process import serving

TAIL_BYTES = 32768  # A Rust panic says why first, and its backtrace then takes about 12 KB.
END = object()
_CLEAR, _SHOW = b"\0\1clear\1\0", b"\0\1show\1\0"


class Output:
    """The tail of what is written to `pipe`. Our own marks go through it too, to keep order."""

    def __init__(self) -> None:
        source, sink = os.pipe()
        self.pipe = os.fdopen(sink, "wb", buffering=0)
        self._tails: SimpleQueue[bytes] = SimpleQueue()
        Thread(target=self._drain, args=[source], daemon=True).start()

    def text(self) -> str:
        with suppress(ValueError, Empty):  # Another thread has closed the child.
            self.pipe.write(_SHOW)
            tail = self._tails.get(timeout=60).rpartition(_CLEAR)[2][-TAIL_BYTES:]
            # On Windows, onnxruntime logs in UTF-16.
            return tail.replace(b"\0", b"").decode(errors="replace").replace("\r\n", "\n")
        return ""

    def _drain(self, source: int) -> None:
        tail = b""
        while data := os.read(source, 1 << 16):
            before, is_asked, after = (tail + data).partition(_SHOW)
            if is_asked:
                self._tails.put(before)
            tail = (before + after)[-2 * TAIL_BYTES :]
        os.close(source)


def exchange(
    child: Popen[bytes], output: Output, requests: SimpleQueue[Any], replies: SimpleQueue[Any]
) -> None:
    """Answer each request with `(reply, None)` or `(None, error)`. The child's pid comes first."""
    assert child.stdin is not None and child.stdout is not None
    try:
        with child.stdin, child.stdout:
            while (line := child.stdout.readline()) and not line.endswith(serving.READY):
                output.pipe.write(line)  # A wrapper script or an import has printed it.
            replies.put((pickle.load(child.stdout), None))
            while (request := requests.get()) is not END:
                output.pipe.write(_CLEAR)
                serving.send(request, child.stdin)
                del request  # It may hold gigabytes.
                replies.put((pickle.load(child.stdout), None))
    except Exception as error:
        replies.put((None, error))
