"""A hunt on two workers, and its memory over ten minutes, which is read from Linux's /proc."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median

from benchmarks.performance.measuring import CLI, ROOT, Ratio, python_cost

_SECONDS = 600
_SAMPLES_A_MINUTE = 12
_GRAPHS = 6000


def two_workers() -> Iterator[Ratio]:
    hunt = [*CLI, "hunt", f"--graphs={_GRAPHS}"]
    alone, spread = python_cost(hunt), python_cost([*hunt, "-n", "2"])
    yield Ratio("a hunt / with `-n 2`", alone.seconds, spread.seconds, "s", 1.7, is_floor=True)


def memory() -> Iterator[Ratio]:
    samples = []
    command = [sys.executable, *CLI, "hunt", f"--seconds={_SECONDS}"]
    # Standard output is for the table alone.
    with subprocess.Popen(command, cwd=ROOT, stdout=sys.stderr) as hunt:
        while hunt.poll() is None:
            samples.append(_megabytes(hunt.pid))
            time.sleep(60 / _SAMPLES_A_MINUTE)
    if hunt.returncode:
        raise subprocess.CalledProcessError(hunt.returncode, command)
    second, last = samples[_SAMPLES_A_MINUTE:][:_SAMPLES_A_MINUTE], samples[-_SAMPLES_A_MINUTE:]
    yield Ratio("a hunt's last / second minute", median(last), median(second), "MB", 1.1)


def _megabytes(pid: int) -> float:
    """Of the process and all its descendants."""
    with suppress(OSError):
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20 + sum(map(_megabytes, map(int, children)))
    return 0
