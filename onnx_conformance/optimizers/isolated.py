"""The parent's side of an optimizer's worker."""

import os
import shutil
import sys
import tempfile
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from google.protobuf.message import DecodeError
from onnx import ModelProto

from onnx_conformance.errors import UsageError
from onnx_conformance.optimizers import messages, worker
from onnx_conformance.optimizers.spec import KNOWN_OPTIMIZERS, find_adapter
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.process.child import START_TIMEOUT, Child, ChildDied, ChildTimedOut

DEFAULT_TIMEOUT = 60
_BYTES_PER_EXTRA_SECOND = 1_000_000
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class OptimizerFailed(Exception):
    """One call crashed or hung. `output` is the traceback, or the last that was printed."""

    def __init__(self, verdict: Verdict, output: str = "") -> None:
        super().__init__(verdict, output)
        self.verdict = verdict
        self.output = output

    def __str__(self) -> str:
        return self.verdict.message


class Optimizer:
    """An optimizer in a kept worker. `version` is empty where the optimizer does not state one."""

    def __init__(self, spec: str, python: str, timeout: float | None) -> None:
        self.spec = spec
        self.python = python
        self.timeout = timeout
        self.adapter = find_adapter(spec, python)
        self.name = self.adapter.name
        self._lock = threading.RLock()
        # A killed worker cannot remove its temporary files, so they go in a folder of ours.
        self._scratch = tempfile.mkdtemp(prefix=messages.SCRATCH_PREFIX)
        # Some of the known optimizers leave files in the working directory when they fail.
        self._folder = self._scratch if spec in KNOWN_OPTIMIZERS else str(Path.cwd())
        self._child = Child(Path(worker.__file__), python, _environment(self._scratch))
        weakref.finalize(self, _clean_up, self._child, self._scratch, os.getpid())
        try:
            self.version = self._load()
        except (OptimizerFailed, OSError) as error:
            self.close()
            raise UsageError(messages.cannot_load(spec, python, _cause(error))) from None

    @property
    def label(self) -> str:
        return f"{self.name} {self.version}".strip()

    def __call__(self, model: ModelProto, passes: Sequence[str] | None = None) -> ModelProto:
        """The optimized copy of a model: by the default settings, or by some of `passes()`."""
        if passes is not None and not self.adapter.source_for_passes:
            raise UsageError(f"the optimizer {self.spec!r} cannot run passes alone")
        parts = worker.pack(model)
        request = ("optimize", parts, None if passes is None else list(passes))
        result = self._ask_loaded(request, self.time_limit(sum(map(len, parts))))
        try:
            return worker.unpack(result)
        except DecodeError as error:
            raise _crash(f"returned a model that cannot be read ({error})") from None

    def passes(self) -> list[str]:
        """The default passes in their order, or none where they cannot be run alone."""
        names: list[str] = self._ask_loaded(("pass_names",), START_TIMEOUT)
        return names

    def time_limit(self, model_bytes: int) -> float:
        return self.timeout or DEFAULT_TIMEOUT + model_bytes // _BYTES_PER_EXTRA_SECOND

    def close(self) -> None:
        """End the worker. A later call starts another."""
        self._child.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _load(self) -> str:
        Path(self._scratch).mkdir(mode=0o700, exist_ok=True)
        try:
            source = self.adapter.source + self.adapter.source_for_passes
            request = ("load", source, self.adapter.module, self._folder)
            version = str(self._ask(request, START_TIMEOUT))
            if self.spec in KNOWN_OPTIMIZERS:
                self._ask(("warm_up",), START_TIMEOUT)
        except OptimizerFailed:
            self._child.close()
            raise
        return version

    def _ask_loaded(self, request: tuple[Any, ...], timeout: float) -> Any:
        with self._lock:
            if not self._child.running:
                self._load()
            return self._ask(request, timeout)

    def _ask(self, request: tuple[Any, ...], timeout: float) -> Any:
        try:
            result, failure = self._child.call(request, timeout)
        except ChildTimedOut as error:
            raise OptimizerFailed(Verdict("timeout", f"the optimizer {error}")) from None
        except ChildDied as error:
            summary = messages.with_last_line(str(error), error.output)
            raise _crash(summary, error.output) from None
        if failure is None:
            return result
        summary, traceback = failure
        printed = self._child.output
        raise _crash(messages.with_last_line(summary, printed), printed + traceback)


def open_optimizer(
    spec: str, python: str | os.PathLike[str] | None = None, timeout: float | None = None
) -> Optimizer:
    """Start the optimizer that `--optimizer` names, or raise UsageError.

    `timeout` is for one call. By default it is a minute, and a second more for each megabyte.
    """
    if timeout is not None and not timeout > 0:
        raise UsageError(f"the optimizer's timeout must be more than 0 seconds, not {timeout:g}")
    return Optimizer(spec, sys.executable if python is None else _find_python(python), timeout)


def _find_python(python: str | os.PathLike[str]) -> str:
    path = Path(python).expanduser()
    found = shutil.which(path / "bin" / "python" if path.is_dir() else path)
    if found is None:
        raise UsageError(f"{python}: the optimizer's interpreter is missing or not executable")
    return str(Path(found).absolute())  # Following its link would leave a virtual environment.


def _environment(scratch: str) -> dict[str, str]:
    threads = {name: os.environ.get(name, "1") for name in _THREAD_COUNTS}
    return {**threads, "PYTHONHASHSEED": "0", "TMPDIR": scratch}


def _crash(summary: str, output: str = "") -> OptimizerFailed:
    return OptimizerFailed(Verdict("crash", f"the optimizer {messages.stable(summary)}"), output)


def _cause(error: OptimizerFailed | OSError) -> str:
    if isinstance(error, OSError):
        return f"could not start: {error}"
    return error.verdict.detail.removeprefix("the optimizer ")


def _clean_up(child: Child, scratch: str, owner: int) -> None:
    child.close()
    if os.getpid() == owner:  # A forked copy leaves the original's folder alone.
        shutil.rmtree(scratch, ignore_errors=True)
