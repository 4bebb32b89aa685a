"""A time limit on code that runs in this process."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_REPEAT_SECONDS = 0.5
_LONGEST_SECONDS = 1e8


class OutOfTime(Exception):
    pass


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Raise `OutOfTime` inside the block. Only the main thread can be interrupted so."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        raise OutOfTime(f"it did not end within {seconds:g} s")

    started = time.monotonic()
    callers_handler = signal.signal(signal.SIGALRM, interrupt)
    # It repeats, in case the block swallows the exception.
    callers_delay, callers_interval = signal.setitimer(
        signal.ITIMER_REAL, min(seconds, _LONGEST_SECONDS), _REPEAT_SECONDS
    )
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, callers_handler or signal.SIG_DFL)
        if callers_delay:
            remaining = max(callers_delay - (time.monotonic() - started), 1e-3)
            signal.setitimer(signal.ITIMER_REAL, remaining, callers_interval)
