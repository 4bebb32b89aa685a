"""Measures what it costs and gives to judge a runtime.

python -m benchmarks.runtimes models [--runtime SPEC]... [MODEL ...]
python -m benchmarks.runtimes overhead RUNTIME [options of `test`]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.real_models import MODELS, fetch
from onnx_conformance import compare
from onnx_conformance.runtimes.spec import KNOWN_RUNTIMES, find_runtime

_RUNTIME, _LOG = "TIMED_RUNTIME", "TIMED_RUNTIME_LOG"


def published_models(runtimes: Sequence[str], names: Sequence[str]) -> None:
    print("| model | runtime | verdict | seconds | detail |\n|---|---|---|---|---|")
    for runtime in runtimes:
        for name in names:
            start = time.perf_counter()
            verdict = compare(fetch(name), runtime=runtime)
            seconds, detail = time.perf_counter() - start, verdict.detail.replace("\n", "; ")
            print(f"| {name} | {runtime} | {verdict} | {seconds:.0f} | {detail} |", flush=True)


def overhead(runtime: str, options: Sequence[str]) -> None:
    """A suite run's wall time over the part of it that is spent in the runtime's own calls."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "seconds")
        command = [sys.executable, "-m", "onnx_conformance", "test", "-q", *options]
        command += [f"--runtime={__spec__.name}:timed_load"]
        command += [f"--allow={it}" for it in KNOWN_RUNTIMES[runtime]]
        start = time.perf_counter()
        subprocess.run(command, env=os.environ | {_RUNTIME: runtime, _LOG: str(log)}, check=False)
        whole, inside = time.perf_counter() - start, sum(map(float, log.read_text().split()))
    print(f"{whole:.0f} s in all, {inside:.0f} s inside {runtime}: {whole / inside:.2f} times")


def timed_load(model: Any) -> Callable[[Any], Any]:
    """Runs in the runtime's child."""
    load, log = _adapter()

    def timed(function: Callable[[Any], Any], argument: Any) -> Any:
        start = time.perf_counter()
        try:
            return function(argument)
        finally:
            os.write(log, f"{time.perf_counter() - start}\n".encode())

    run = timed(load, model)
    return lambda feed: timed(run, feed)


@cache
def _adapter() -> tuple[Any, int]:
    runtime, names = find_runtime(os.environ[_RUNTIME]), dict[str, Any]()
    assert runtime is not None
    exec(runtime.source, names)
    return names["load"], os.open(os.environ[_LOG], os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    models = commands.add_parser("models", help="the verdict of each published model")
    models.add_argument("--runtime", action="append", metavar="SPEC")
    models.add_argument("names", nargs="*", metavar="MODEL", help=", ".join(MODELS))
    suite = commands.add_parser("overhead", help="a suite run's time over that in the runtime")
    suite.add_argument("runtime", choices=KNOWN_RUNTIMES)
    suite.add_argument("options", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    if arguments.command == "models":
        published_models(arguments.runtime or [*KNOWN_RUNTIMES], arguments.names or [*MODELS])
    else:
        overhead(arguments.runtime, arguments.options)


if __name__ == "__main__":
    main()
