"""A kept child process, for work that may crash, hang or flood the terminal."""

import math
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from onnx_conformance.process import serving

START_TIMEOUT = 300.0
TAIL_BYTES = 32768  # A Rust panic says why first, and its backtrace then takes about 12 KB.
_PATIENCE = 0.25  # Seconds between looks at a silent child.

# Python puts the script's folder, or with -c the working directory, first on sys.path.
_BOOTSTRAP = (
    "import sys; sys.path[:] = filter(None, sys.path); "
    "import runpy; runpy.run_path(sys.argv[1], run_name='__main__')"
)
# Its input closes when the parent dies, however that happens. A thread in the child could not do
# this job while native code holds the interpreter's lock.
_WATCHDOG = 'read line; kill -s KILL -- "-$0"'


class ChildDied(Exception):
    """The child ended without a reply. `output` is the last that it printed during the call."""

    def __init__(self, returncode: int, output: str = "") -> None:
        super().__init__(returncode, output)
        self.returncode = returncode
        self.output = output

    def __str__(self) -> str:
        """Such as `was killed by SIGSEGV` or `exited with code 3`."""
        if self.returncode >= 0:
            return f"exited with code {self.returncode}"
        names = {member.value: member.name for member in signal.Signals}
        return f"was killed by {names.get(-self.returncode, f'signal {-self.returncode}')}"


class ChildTimedOut(Exception):
    """The child gave no reply in time, and was killed."""

    def __init__(self, seconds: float, output: str = "") -> None:
        super().__init__(seconds, output)
        self.seconds = seconds
        self.output = output

    def __str__(self) -> str:
        return f"gave no answer in {self.seconds:g} s"


class Child:
    """Runs a script that calls `serving.serve`: from first use, and anew after each death.

    Threads take turns. A forked copy of this process starts a child of its own.
    """

    def __init__(
        self, script: Path, python: str = sys.executable, env: Mapping[str, str] | None = None
    ) -> None:
        self._command = [python, "-u", "-c", _BOOTSTRAP, serving.__file__, str(script)]
        self._env = dict(env or {})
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
        return process.output() if process is not None else ""

    def call(self, request: object, timeout: float | None = None) -> Any:
        """The handler's reply. Starting the child does not count against the timeout."""
        with self._lock:
            try:
                process = self._started()
                process.begin_call(timeout)
                serving.send(request, process.write)
                return serving.receive(process.read_into)
            except BaseException:  # Ctrl-C too: a late reply would answer the next request.
                self.close()
                raise

    def close(self) -> None:
        """Kill the child and all that it started. A later call starts another."""
        process, self._process = self._process, None
        if process is not None:
            process.kill()

    def _started(self) -> "_Process":
        process = self._process
        if process is None or not process.alive:
            self.close()
            process = self._process = _Process(self._command, self._env)
            serving.receive(process.read_into)
        return process

    def _disown(self) -> None:
        self._lock = threading.RLock()
        if self._process is not None:
            self._process.disown()
            self._process = None


class _Process:
    """One life of a child: its process group, its channel, and the tail of its output."""

    def __init__(self, command: list[str], env: Mapping[str, str]) -> None:
        self._channel, theirs = socket.socketpair()
        self._channel.setblocking(False)
        try:
            self._popen = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env={**os.environ, **env, serving.CHANNEL_VARIABLE: str(theirs.fileno())},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                bufsize=0,
            )
        except BaseException:
            self._channel.close()
            raise
        finally:
            theirs.close()
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, str(self._popen.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            bufsize=0,
        )
        assert self._popen.stdout is not None
        self._output = self._popen.stdout.fileno()
        os.set_blocking(self._output, False)
        self._poll = select.poll()
        self._poll.register(self._output, select.POLLIN)
        # These also run when the object is dropped, and at exit.
        self._close = weakref.finalize(
            self, _close_all, self._channel, self._popen.stdout, self._watchdog.stdin
        )
        self._kill = weakref.finalize(self, _kill_group, self._popen, self._watchdog)
        self._tail = b""
        self._timeout = START_TIMEOUT
        self._deadline = time.monotonic() + START_TIMEOUT

    @property
    def alive(self) -> bool:
        return self._popen.poll() is None

    def begin_call(self, timeout: float | None) -> None:
        self._timeout = math.inf if timeout is None else timeout
        self._deadline = time.monotonic() + self._timeout
        self._read_output()
        self._tail = b""

    def output(self) -> str:
        self._read_output()
        return self._tail.decode(errors="replace")

    def write(self, data: memoryview) -> int:
        while True:
            try:
                return self._channel.send(data)
            except BlockingIOError:
                self._wait_for(select.POLLOUT)
            except OSError:
                raise self._death() from None

    def read_into(self, buffer: memoryview) -> int:
        while True:
            try:
                count = self._channel.recv_into(buffer)
            except BlockingIOError:
                self._wait_for(select.POLLIN)
                continue
            except OSError:
                count = 0
            if not count:
                raise self._death()
            return count

    def kill(self) -> None:
        self._kill()
        self._close()

    def disown(self) -> None:
        """After a fork: let go of the original's child, and leave it running."""
        self._kill.detach()
        self._close()
        self._popen.returncode = self._watchdog.returncode = 0

    def _wait_for(self, event: int) -> None:
        """Wait a while for the channel, and keep the child from blocking on its output."""
        remaining = self._deadline - time.monotonic()
        if remaining <= 0:
            raise ChildTimedOut(self._timeout, self.output())
        # Something that the child forked may hold the channel open after its death.
        was_alive = self.alive
        channel = self._channel.fileno()
        if channel < 0:  # Another thread closed it.
            raise self._death()
        self._poll.register(channel, event)
        ready = dict(self._poll.poll(1000 * min(remaining, _PATIENCE)))
        if self._output in ready:
            self._read_output()
        if channel not in ready and not was_alive:
            raise self._death()

    def _read_output(self) -> None:
        with suppress(OSError, KeyError):
            data = os.read(self._output, 1 << 20) if self._close.alive else b""
            self._tail = (self._tail + data)[-TAIL_BYTES:]
            if not data:
                self._poll.unregister(self._output)

    def _death(self) -> ChildDied:
        """The channel closes a moment before the exit code is there, so wait for that."""
        give_up = time.monotonic() + 5
        while self.alive and time.monotonic() < give_up:
            self._read_output()
            time.sleep(0.002)
        self._kill()
        return ChildDied(self._popen.wait(), self.output())


def _kill_group(leader: subprocess.Popen[bytes], watchdog: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader.pid, signal.SIGKILL)
    watchdog.kill()
    watchdog.wait()
    leader.wait()


def _close_all(*files: Any) -> None:
    for file in files:
        file.close()


def _disown_children() -> None:
    for child in list(_children):
        child._disown()


_children: weakref.WeakSet[Child] = weakref.WeakSet()
os.register_at_fork(after_in_child=_disown_children)
