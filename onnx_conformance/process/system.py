"""Finds, measures and ends processes. As a program, it is `kill_all` of its arguments."""

import os
import signal
import sys
import time
from contextlib import suppress

import psutil

_SECONDS_TO_DIE = 5
_CLOCK_SLACK = 60


def cpu_seconds(pid: int) -> float:
    """Summed over threads, since Wine gives a process's total only to that process."""
    with suppress(psutil.Error):
        return float(sum(it.user_time + it.system_time for it in psutil.Process(pid).threads()))
    with suppress(psutil.Error):  # macOS shows no threads.
        return float(sum(psutil.Process(pid).cpu_times()[:2]))
    return 0.0


def kill_all(mark: str, group: int | None = None) -> None:
    """Kill each process that has this environment variable, its descendants, and the group.

    A variable is inherited on every system, and still finds a process whose parent has died.
    Only the group, which Windows lacks, finds one that has lost both variable and parent.
    """
    give_up = time.monotonic() + _SECONDS_TO_DIE
    while (marked := _marked(mark)) and time.monotonic() < give_up:
        for process in marked:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.002)
    if group and hasattr(os, "killpg"):
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)


def _marked(mark: str) -> list[psutil.Process]:
    since, found = psutil.Process().create_time() - _CLOCK_SLACK, []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.create_time() > since and mark in process.environ():
                found += [process, *process.children(recursive=True)]
    return found


if __name__ == "__main__":
    kill_all(sys.argv[2], *map(int, sys.argv[3:]))
