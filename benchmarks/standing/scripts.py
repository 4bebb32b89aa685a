"""Runs reproducers' scripts, with onnx-conformance hidden from them unless they may ask it.

As a program, it takes one optimizer's folders on its input, and prints those whose script fails.
"""

import os
import runpy
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

_SECONDS = 300
_FAULT_EXIT = 77
_PRODUCT, _MAY_ASK = "onnx_conformance", "--may-ask"


def shows_its_fault(folder: Path, may_ask: bool) -> bool:
    """In a new interpreter, as a user runs it."""
    run = "import runpy, sys; runpy.run_path(sys.argv.pop(), run_name='__main__')"
    hide = "" if may_ask else f"import sys; sys.modules[{_PRODUCT!r}] = None; "
    command = [sys.executable, "-I", "-c", hide + run, str(folder / "repro.py")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=_SECONDS)
    return done.returncode < 0 or "FAULT" in done.stderr


def showing_their_faults(folders: Sequence[Path], may_ask: bool) -> set[Path]:
    """In forks of one interpreter, since a script spends nearly all its time on imports."""
    shown = subprocess.check_output(
        [sys.executable, "-P", __file__, *[_MAY_ASK] * may_ask],
        input="\n".join(map(str, folders)),
        text=True,
        env=os.environ | {"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1"},
    )
    return set(map(Path, shown.splitlines()))


class _Fork:
    """What a script needs of `subprocess.Popen`."""

    def __init__(self, run: Callable[[], object]) -> None:
        self._process = get_context("fork").Process(target=run)
        self._process.start()
        self.pid = self._process.pid

    def wait(self) -> int:
        self._process.join()
        self.returncode = self._process.exitcode or 0
        return self.returncode


def _run(arguments: list[str]) -> None:
    sys.argv = arguments
    runpy.run_path(arguments[0], run_name="__main__")


def _run_silently(script: str) -> None:
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    real_popen = subprocess.Popen

    def run_again(arguments: list[str]) -> None:
        with mock.patch("subprocess.Popen", real_popen):
            _run(arguments)

    def fork(command: list[str], **_: object) -> _Fork:
        return _Fork(partial(run_again, command[1:]))

    try:
        with mock.patch("subprocess.Popen", fork):
            _run([script])
    except SystemExit as exit:
        sys.exit(_FAULT_EXIT if "FAULT" in str(exit) else 0)


def _main(folders: list[str]) -> None:
    if _MAY_ASK not in sys.argv:
        sys.modules[_PRODUCT] = None  # type: ignore[assignment]
    if folders:
        runpy.run_path(f"{folders[0]}/repro.py")["load_optimizer"]()
        import_module("onnxruntime")
    for folder in folders:
        code = _Fork(partial(_run_silently, f"{folder}/repro.py")).wait()
        if code < 0 or code == _FAULT_EXIT:
            print(folder, flush=True)


if __name__ == "__main__":
    _main(sys.stdin.read().splitlines())
