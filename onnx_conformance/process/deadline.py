"""A time limit on code that runs in this process."""

import ctypes
import threading
from collections.abc import Callable
from typing import TypeVar

_REPEAT_SECONDS = 0.5
_T = TypeVar("_T")


class OutOfTime(Exception):
    pass


def call_within(seconds: float, function: Callable[[], _T]) -> _T:
    """Raise `OutOfTime` inside the function, between two steps of its Python code."""
    caller = ctypes.c_ulong(threading.get_ident())
    starting, running = threading.Lock(), threading.Lock()

    def watch() -> None:
        starting.acquire()  # An exception inside `Thread.start` would break that method's locks.
        wait = min(seconds, threading.TIMEOUT_MAX)
        while not running.acquire(timeout=wait):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(caller, ctypes.py_object(OutOfTime))
            wait = _REPEAT_SECONDS  # In case the function swallows the exception.

    watcher = threading.Thread(target=watch, daemon=True)
    starting.acquire()
    running.acquire()
    watcher.start()
    try:
        starting.release()
        return function()
    finally:
        running.release()
        watcher.join()  # An exception that is on its way arrives here, and not in the caller.
