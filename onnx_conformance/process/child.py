"""A kept child process, for work that may crash, hang or flood the terminal."""

import math
import mmap
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from subprocess import DEVNULL, PIPE
from typing import Any

from onnx_conformance.process import serving, system
from onnx_conformance.process.pipes import END, Output, exchange

START_TIMEOUT = 300.0
KILLED = -9
"""The return code of a child that the system ended, as Linux does when memory runs out."""
_PATIENCE = 0.1  # Seconds between looks at a silent child.

# Python puts the script's folder, or with -c the working directory, first on sys.path.
_RUN = (
    "import sys; sys.path[:] = filter(None, sys.path); "
    "import runpy; runpy.run_path(sys.argv[1], run_name='__main__')"
)
# Its input closes when the parent dies, however that happens. A thread in the child could not do
# this job while native code holds the interpreter's lock. The input is the child's pid.
_WATCHDOG = f"import sys; sys.argv += sys.stdin.read().split(); {_RUN}"
# Away from our terminal, whose Ctrl-C is for this process to act on.
_start = partial(
    subprocess.Popen,
    start_new_session=True,
    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
)


class ChildDied(Exception):
    """The child ended without a reply. `output` is the last that it printed during the call."""

    def __init__(self, returncode: int, output: str = "", step: int = 0) -> None:
        super().__init__(returncode, output, step)
        self.returncode, self.output, self.step = returncode, output, step
        self.gave_up = serving.gave_up(returncode)

    def __str__(self) -> str:
        return serving.ending(self.returncode)


class ChildTimedOut(Exception):
    """The child was killed: the call took too long, or else the announced `step` did."""

    def __init__(self, seconds: float, output: str = "", step: int = 0) -> None:
        super().__init__(seconds, output, step)
        self.seconds, self.output, self.step = seconds, output, step

    def __str__(self) -> str:
        return f"gave no answer in {self.seconds:g} s"


class Child:
    """Runs a script that calls `serving.serve`: from first use, and anew after each death.

    Threads take turns. A forked copy of this process starts a child of its own.
    """

    def __init__(
        self, script: Path, python: str = sys.executable, env: Mapping[str, str] | None = None
    ) -> None:
        self._command = [python, "-u", "-c", _RUN, serving.__file__, str(script)]
        self._env = {"PYTHONIOENCODING": "utf-8:backslashreplace", **(env or {})}
        self._lock = threading.RLock()
        self._process: _Process | None = None
        _children.add(self)

    @property
    def running(self) -> bool:
        """Whether the next call will reach the process that answered the last one."""
        process = self._process
        return process is not None and process.alive

    @property
    def output(self) -> str:
        """The last that the child printed during the call that it has just answered."""
        process = self._process
        return process.output.text() if process is not None else ""

    def call(self, request: object, timeout: float | None = None) -> Any:
        """The handler's reply. Starting the child does not count against the timeout."""
        with self._lock:
            try:
                if (process := self._process) is None or not process.alive:
                    self.close()
                    process = self._process = _Process(self._command, self._env)
                return process.call(request, math.inf if timeout is None else timeout)
            except BaseException:  # Ctrl-C too: a late reply would answer the next request.
                self.close()
                raise

    def close(self) -> None:
        """Kill the child and all that it started. A later call starts another."""
        process, self._process = self._process, None
        if process is not None:
            process.close()


class _Process:
    """One life of a child."""

    def __init__(self, command: list[str], env: Mapping[str, str]) -> None:
        mark = f"ONNX_CONFORMANCE_{os.urandom(8).hex().upper()}"
        self._requests, self._replies = SimpleQueue[Any](), SimpleQueue[Any]()
        with ExitStack() as stack, tempfile.NamedTemporaryFile(buffering=0) as shared:
            shared.write(bytes(serving.STEP.size))
            self._step = mmap.mmap(shared.fileno(), 0)
            self.output = Output()
            stack.enter_context(self.output.pipe)
            watch = [sys.executable, "-c", _WATCHDOG, system.__file__, mark]
            self._watchdog = _start(watch, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL)
            stack.push(self._watchdog)
            stack.callback(self._watchdog.kill)
            env = {**os.environ, **env, mark: "1", "ONNX_CONFORMANCE_STEP": shared.name}
            self._popen = _start(command, stdin=PIPE, stdout=PIPE, stderr=self.output.pipe, env=env)
            stack.callback(self._popen.wait)
            stack.callback(self._popen.kill)
            # After the killing: a child that leaves by itself no longer shows what it started.
            stack.callback(self._requests.put, END)
            stack.callback(system.kill_all, mark, self._popen.pid)
            assert self._watchdog.stdin is not None
            os.write(self._watchdog.stdin.fileno(), b"%d" % self._popen.pid)
            ends = self._popen, self.output, self._requests, self._replies
            threading.Thread(target=exchange, args=ends, daemon=True).start()
            self._pid = self._reply(START_TIMEOUT)  # Popen's may be that of a launcher.
            self.close = weakref.finalize(self, stack.pop_all().close)  # At exit too.

    @property
    def alive(self) -> bool:
        return self._popen.poll() is None

    def call(self, request: object, timeout: float) -> Any:
        serving.STEP.pack_into(self._step, 0, 0, 0)
        self._requests.put(request)
        return self._reply(timeout)

    def disown(self) -> None:
        """After a fork: let go of the original's child, and leave it running."""
        self.close.detach()
        assert self._watchdog.stdin is not None
        self._watchdog.stdin.close()
        self._popen.returncode = self._watchdog.returncode = 0

    def _reply(self, timeout: float) -> Any:
        deadline, watched, cpu_limit = time.monotonic() + timeout, None, math.inf
        while (remaining := deadline - time.monotonic()) > 0:
            with suppress(Empty):
                reply, error = self._replies.get(timeout=min(remaining, _PATIENCE))
                if error is None:
                    return reply
                is_cut_off = isinstance(error, EOFError | OSError | pickle.UnpicklingError)
                raise self._death() if is_cut_off else error
            if not self.alive:  # Something that it forked holds the pipe open.
                raise self._death()
            # Processor time, so that a busy machine is not taken for a hang.
            step, cpu_seconds = announced = serving.STEP.unpack(self._step)
            if step and announced != watched:
                watched, cpu_limit = announced, system.cpu_seconds(self._pid) + cpu_seconds
            elif step and system.cpu_seconds(self._pid) > cpu_limit:
                raise ChildTimedOut(cpu_seconds, self.output.text(), step)
        raise ChildTimedOut(timeout, self.output.text())

    def _death(self) -> ChildDied:
        with suppress(subprocess.TimeoutExpired):  # The pipe closes a moment before the exit.
            self._popen.wait(5)
        self._popen.kill()
        return ChildDied(self._popen.wait(), self.output.text(), serving.STEP.unpack(self._step)[0])


def _disown_children() -> None:
    for child in list(_children):
        process, child._process, child._lock = child._process, None, threading.RLock()
        if process is not None:
            process.disown()


_children: weakref.WeakSet[Child] = weakref.WeakSet()
if hasattr(os, "fork"):
    os.register_at_fork(after_in_child=_disown_children)
