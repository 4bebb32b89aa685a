"""Makes SIGTERM end a run as Ctrl-C does, so that results are written and workers cleaned up."""

import math
import signal
import threading
import time
from functools import partial
from typing import Any

import pytest

_ECHO_SECONDS = 1.0
_UNHANDLED: dict[int, Any] = {
    signal.SIGTERM: signal.SIG_DFL,
    signal.SIGINT: signal.default_int_handler,
}


def handle_interrupts(config: pytest.Config) -> None:
    last = -math.inf

    def interrupt(*_: object) -> None:
        nonlocal last
        # `timeout` and CI runners signal the process and then its group, which is one request.
        if time.monotonic() - last > _ECHO_SECONDS:
            last = time.monotonic()
            raise KeyboardInterrupt

    if threading.current_thread() is threading.main_thread():
        for number, unhandled in _UNHANDLED.items():
            if signal.getsignal(number) is unhandled:
                signal.signal(number, interrupt)
                config.add_cleanup(partial(_restore, number))


def _restore(number: int) -> None:
    signal.signal(number, _UNHANDLED[number])
