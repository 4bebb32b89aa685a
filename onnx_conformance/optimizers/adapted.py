"""An optimizer behind its adapter: in a kept worker, or in this process for debugging."""

import os
import shutil
import tempfile
import threading
import weakref
from abc import abstractmethod
from collections.abc import Callable, Container, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError
from onnx import ModelProto

from onnx_conformance.bisection import passes_that_change
from onnx_conformance.errors import UsageError
from onnx_conformance.files import external
from onnx_conformance.files.stable import SCRATCH_PREFIX, stable, stable_output, with_last_line
from onnx_conformance.optimizers import messages, worker
from onnx_conformance.optimizers.interface import Optimizer, OptimizerFailed
from onnx_conformance.optimizers.known import KNOWN_OPTIMIZERS
from onnx_conformance.optimizers.spec import Adapter
from onnx_conformance.oracle.settings import OptimizedSession
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.process.child import KILLED, START_TIMEOUT, Child, ChildDied, ChildTimedOut

_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_Call = tuple[Any, ...]
"""The name of a method of `worker.Worker`, and its arguments."""


class AdaptedOptimizer(Optimizer):
    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self.spec, self.name = adapter.spec, adapter.name
        self.allow, self.lossy, self.files = adapter.allow, adapter.lossy, adapter.files
        try:
            self.version = self._load()
        except (OptimizerFailed, OSError) as error:
            self.close()
            raise UsageError(messages.cannot_load(adapter, self.python, _cause(error))) from None

    def __call__(self, model: ModelProto, passes: Sequence[str] | None = None) -> ModelProto:
        if passes is not None and not self._passes:
            raise UsageError(f"the optimizer {self.spec!r} cannot run passes alone")
        parts = self._ask_about(model, "optimize", None if passes is None else list(passes))
        try:
            result = worker.unpack(parts)
        except DecodeError as error:
            raise _crash(f"returned a model that cannot be read ({error})") from None
        if any(b"location" in part for part in parts):
            _require_its_data(result)
        return result

    def passes(self) -> list[str]:
        return list(self._passes)

    @cached_property
    def _passes(self) -> list[str]:
        return list(self._ask(("pass_names",), START_TIMEOUT))

    def source(self, passes: Sequence[str] | None = None) -> str:
        if passes is None:
            return self._adapter.shared_source or self._adapter.source
        call = f"optimize = lambda model: run_passes(model, {list(passes)!r})"
        return f"{self._adapter.whole_source}\n\n{call}\n"

    def session(self, passes: Sequence[str] | None = None) -> OptimizedSession | None:
        if not self._adapter.session_level:
            return None
        disabled = () if passes is None else (it for it in self._passes if it not in passes)
        return OptimizedSession(self._adapter.session_level, tuple(disabled))

    def fired(self, model: ModelProto, among: Container[str] | None = None) -> list[str] | None:
        try:
            watched = self._ask_about(model, "watch")
        except OptimizerFailed:
            watched = None
        if watched is None:
            return super().fired(model, among)
        certain, suspects = watched
        others = [name for name in self._passes if name not in suspects]
        certain += passes_that_change(
            suspects, lambda it: self._outcome(model, [*it, *others]), among
        )
        return [it for it in self._passes if it in certain and (among is None or it in among)]

    def _ask_about(self, model: ModelProto, method: str, *arguments: object) -> Any:
        parts = worker.pack(model)
        return self._ask((method, parts, *arguments), self.time_limit(sum(map(len, parts))))

    @abstractmethod
    def _load(self) -> str:
        """Import the optimizer, and give its version."""

    @abstractmethod
    def _ask(self, call: _Call, timeout: float) -> Any: ...


class InProcessOptimizer(AdaptedOptimizer):
    """Breakpoints, prints and coverage work in it; a hang or a segfault ends the run."""

    def __init__(self, adapter: Adapter, function: Callable[..., Any] | None = None) -> None:
        self._worker = worker.Worker(function)
        self._source = adapter.whole_source if function is None else adapter.source_for_passes
        super().__init__(adapter)

    def _load(self) -> str:
        return str(self._ask(("load", self._source, self._adapter.module, None), 0))

    def _ask(self, call: _Call, timeout: float) -> Any:
        try:
            return getattr(self._worker, call[0])(*call[1:])
        except (Exception, SystemExit) as error:
            if type(error).__name__ in ("BdbQuit", "Exit"):  # The user left the debugger.
                raise
            raise _reported(worker.report(error), "") from error


class IsolatedOptimizer(AdaptedOptimizer):
    def __init__(self, adapter: Adapter, python: str, timeout: float | None) -> None:
        self.python, self.timeout = python, timeout
        self._lock = threading.RLock()
        # A killed worker cannot remove its temporary files, so they go in a folder of ours.
        self._scratch = tempfile.mkdtemp(prefix=SCRATCH_PREFIX)
        # Some of the known optimizers leave files in the working directory when they fail.
        self._folder = self._scratch if adapter.spec in KNOWN_OPTIMIZERS else str(Path.cwd())
        self._child = Child(Path(worker.__file__), python, _environment(self._scratch))
        weakref.finalize(self, _clean_up, self._child, self._scratch, os.getpid())
        super().__init__(adapter)

    def close(self) -> None:
        self._child.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _load(self) -> str:
        Path(self._scratch).mkdir(mode=0o700, exist_ok=True)
        try:
            call = ("load", self._adapter.whole_source, self._adapter.module, self._folder)
            version = str(self._send(call, START_TIMEOUT))
            if self.spec in KNOWN_OPTIMIZERS:
                self._send(("warm_up",), START_TIMEOUT)
        except OptimizerFailed:
            self._child.close()
            raise
        return version

    def _ask(self, call: _Call, timeout: float) -> Any:
        with self._lock:
            if not self._child.running:
                self._load()
            return self._send(call, timeout)

    def _send(self, call: _Call, timeout: float) -> Any:
        try:
            result, report = self._child.call(call, timeout)
        except ChildTimedOut as error:
            verdict = Verdict("timeout", f"the optimizer {error}")
            raise OptimizerFailed(verdict, stable_output(error.output)) from None
        except ChildDied as error:
            summary = with_last_line(str(error), error.output, error.gave_up)
            raise _crash(summary, error.output, error.returncode == KILLED) from None
        if report is None:
            return result
        printed = self._child.output
        if report["may_hold_memory"]:  # That would fail every later case.
            self._child.close()
        raise _reported(report, printed)


def _require_its_data(result: ModelProto) -> None:
    for tensor in filter(external.is_external, external.all_tensors(result)):
        if "basepath" not in (entries := external.entries_of(tensor)):
            place = stable(entries.get("location", ""))
            detail = (
                f"the result's tensor {tensor.name!r} refers to missing external data {place!r}"
            )
            raise OptimizerFailed(Verdict("invalid", detail))


def _reported(report: dict[str, Any], printed: str) -> OptimizerFailed:
    if report["declined"]:
        reason = stable(report["summary"]) or "no reason given"
        return OptimizerFailed(Verdict("undecided", f"declined: {reason}"))
    summary = with_last_line(report["summary"], printed, report["gave_up"])
    return _crash(summary, printed + report["traceback"], report["out_of_memory"])


def _crash(summary: str, output: str = "", is_out_of_memory: bool = False) -> OptimizerFailed:
    verdict = Verdict("crash", f"the optimizer {stable(summary)}")
    return OptimizerFailed(verdict, stable_output(output), None, is_out_of_memory)


def _cause(error: OptimizerFailed | OSError) -> str:
    if isinstance(error, OSError):
        return f"could not start: {error}"
    return error.verdict.detail.removeprefix("the optimizer ")


def _environment(scratch: str) -> dict[str, str]:
    threads = {name: os.environ.get(name, "1") for name in _THREAD_COUNTS}
    folders = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), scratch)
    # With the fault handler, a segfault prints the Python line that led to it.
    return {**threads, **folders, "PYTHONHASHSEED": "0", "PYTHONFAULTHANDLER": "1"}


def _clean_up(child: Child, scratch: str, owner: int) -> None:
    child.close()
    if os.getpid() == owner:  # A forked copy leaves the original's folder alone.
        shutil.rmtree(scratch, ignore_errors=True)
