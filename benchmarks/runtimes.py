"""Measures what it costs and gives to judge a runtime.

python -m benchmarks.runtimes models [--runtime SPEC]... [MODEL ...]
python -m benchmarks.runtimes overhead [--every=N] RUNTIME [options of `test`]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zlib import crc32

from benchmarks import timed_runtime
from benchmarks.real_models import MODELS, fetch
from onnx_conformance import compare
from onnx_conformance.runtimes.spec import KNOWN_RUNTIMES, find_runtime

_EVERY = "TIMED_RUNTIME_EVERY"


def published_models(runtimes: Sequence[str], names: Sequence[str]) -> None:
    print("| model | runtime | verdict | seconds | detail |\n|---|---|---|---|---|")
    for runtime in runtimes:
        for name in names:
            start = time.perf_counter()
            verdict = compare(fetch(name), runtime=runtime)
            seconds, detail = time.perf_counter() - start, verdict.detail.replace("\n", "; ")
            print(f"| {name} | {runtime} | {verdict} | {seconds:.0f} | {detail} |", flush=True)


def overhead(runtime: str, every: int, options: Sequence[str]) -> None:
    """A suite run's wall time over the part of it that is spent in the runtime's own calls."""
    known = find_runtime(runtime)
    assert known is not None
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "seconds")
        command = [sys.executable, "-m", "onnx_conformance", "test", "-q", *options]
        command += ["-p", __spec__.name]
        command += [f"--runtime={timed_runtime.__name__}:load"]
        command += [f"--allow={it}" for it in KNOWN_RUNTIMES[runtime]]
        start = time.perf_counter()
        given = {
            timed_runtime.SOURCE: known.source,
            timed_runtime.LOG: str(log),
            _EVERY: str(every),
        }
        subprocess.run(command, env=os.environ | given, check=False)
        whole, inside = time.perf_counter() - start, sum(map(float, log.read_text().split()))
    print(f"{whole:.0f} s in all, {inside:.0f} s inside {runtime}: {whole / inside:.2f} times")


def pytest_collection_modifyitems(items: list[Any]) -> None:
    """A sample that is the same in every run."""
    items[:] = [it for it in items if crc32(it.name.encode()) % int(os.environ[_EVERY]) == 0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    models = commands.add_parser("models", help="the verdict of each published model")
    models.add_argument("--runtime", action="append", metavar="SPEC")
    models.add_argument("names", nargs="*", metavar="MODEL", help=", ".join(MODELS))
    suite = commands.add_parser("overhead", help="a suite run's time over that in the runtime")
    suite.add_argument("--every", type=int, default=1, metavar="N", help="run one test in N")
    suite.add_argument("runtime", choices=KNOWN_RUNTIMES)
    suite.add_argument("options", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    if arguments.command == "models":
        published_models(arguments.runtime or [*KNOWN_RUNTIMES], arguments.names or [*MODELS])
    else:
        overhead(arguments.runtime, arguments.every, arguments.options)


if __name__ == "__main__":
    main()
