"""Lets a process that is told to end remove its temporary files first."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# `kill` and a closed terminal; SIGBREAK is the latter on Windows.
_SIGNALS = [it for it in signal.Signals if it.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]


class _Terminated(BaseException):
    """Not a SystemExit, which would pass for an optimizer's own."""


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """Such a signal unwinds the block and then exits. A handler of the caller's own stays."""
    is_main = threading.current_thread() is threading.main_thread()
    unhandled = [it for it in _SIGNALS if is_main and signal.getsignal(it) is signal.SIG_DFL]
    received: list[int] = []

    def unwind(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # `timeout` signals the process, and then its group.
            raise _Terminated

    try:
        for number in unhandled:
            signal.signal(number, unwind)
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
        if received:
            raise SystemExit(128 + received[0]) from None
