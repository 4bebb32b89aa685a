"""Lets a process that is told to end write its results and remove its temporary files first."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

# `kill` and a closed terminal; SIGBREAK is the latter on Windows, and Ctrl-Break.
_TERMINATING = [it for it in signal.Signals if it.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
_ECHO_SECONDS = 1.0


class _Terminated(BaseException):
    """Not a SystemExit, which would pass for an optimizer's own."""


@contextmanager
def interrupting_on_termination() -> Iterator[None]:
    """Such a signal acts as Ctrl-C does."""
    last = -math.inf

    def interrupt(*_: object) -> None:
        nonlocal last
        # `timeout` and CI runners signal the process and then its group, which is one request.
        if time.monotonic() - last > _ECHO_SECONDS:
            last = time.monotonic()
            raise KeyboardInterrupt

    with _handling([signal.SIGINT, *_TERMINATING], interrupt):
        yield


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """Such a signal unwinds the block and then exits."""
    received: list[int] = []

    def unwind(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # A second one must not stop the cleaning up.
            raise _Terminated

    try:
        with _handling(_TERMINATING, unwind):
            yield
    finally:
        if received:
            raise SystemExit(128 + received[0]) from None


@contextmanager
def _handling(
    numbers: list[signal.Signals], handler: Callable[[int, object], None]
) -> Iterator[None]:
    """A handler of the caller's own stays, and an ignored signal stays ignored."""
    is_main = threading.current_thread() is threading.main_thread()
    with ExitStack() as stack:
        for number in numbers if is_main else ():
            default = signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
            if signal.getsignal(number) is default:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
