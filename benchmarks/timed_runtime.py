"""A known runtime that logs the time inside it. Each new child imports this, so keep it small."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock, Thread
from typing import Any

SOURCE, LOG = "TIMED_RUNTIME_SOURCE", "TIMED_RUNTIME_LOG"


class _Timed:
    """The adapter, in the runtime's child. Freeing the last model counts as a part of a load."""

    def __init__(self) -> None:
        self._adapter: dict[str, Any] = {}
        exec(os.environ[SOURCE], self._adapter)
        self._log = os.open(os.environ[LOG], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self._since: float | None = None
        self._lock = Lock()
        Thread(target=self._log_long_calls, daemon=True).start()

    def load(self, model: Any) -> Callable[[Any], Any]:
        with self._inside():
            self._run: Any = None
            self._run = self._adapter["load"](model)
        return self._inside()(lambda feed: self._run(feed))

    @contextmanager
    def _inside(self) -> Iterator[None]:
        self._since = time.perf_counter()
        try:
            yield
        finally:
            self._log_so_far(is_over=True)

    def _log_long_calls(self) -> None:
        """A call that hangs never returns to log its time."""
        while True:
            time.sleep(0.5)
            self._log_so_far(is_over=False)

    def _log_so_far(self, is_over: bool) -> None:
        with self._lock:
            if self._since is not None:
                now = time.perf_counter()
                os.write(self._log, f"{now - self._since}\n".encode())
                self._since = None if is_over else now


_timed = cache(_Timed)


def load(model: Any) -> Callable[[Any], Any]:
    return _timed().load(model)
