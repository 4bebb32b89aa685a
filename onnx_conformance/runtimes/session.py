"""A model on a runtime, which runs in a kept child process: a crash or a hang is then a result."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from google.protobuf.message import EncodeError
from onnx import ModelProto

from onnx_conformance.errors import UsageError
from onnx_conformance.files.shell import command_line
from onnx_conformance.files.stable import stable, stable_ends, with_last_line
from onnx_conformance.process.child import START_TIMEOUT, Child, ChildDied, ChildTimedOut
from onnx_conformance.protos.walk import all_nodes
from onnx_conformance.runtimes import worker
from onnx_conformance.runtimes.forms import Form, forms_of, in_form
from onnx_conformance.runtimes.spec import KNOWN_RUNTIMES, Runtime

# For a load or a run. TVM, the slowest of the known runtimes, compiles a small model in a second,
# and a published one in under a tenth of a second for each node. Another may have a GPU to set up.
_SECONDS_IF_KNOWN, _SECONDS, _SECONDS_FOR_A_NODE, _BYTES_IN_A_SECOND = 10, 30, 0.5, 1_000_000
_PACKAGES = {"opencv": "opencv-python-headless", "tvm": "apache-tvm"}
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": "0", "RUST_BACKTRACE": "0"}


class RuntimeFailed(Exception):
    """It gave no outputs, or too few or many. For a refusal, `verdict` is `undecided`."""

    def __init__(self, verdict: str, message: str, may_be_corrupt: bool = False) -> None:
        super().__init__(message)
        self.verdict = verdict
        self.may_be_corrupt = may_be_corrupt
        """Whether it died in a way that an earlier model's stray write could explain."""


class Facts(NamedTuple):
    version: str
    passes: list[str]
    tells_what_fired: bool


class _Connection:
    """One runtime's child, which starts anew after each death."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.child = Child(Path(worker.__file__), runtime.python, _ENVIRONMENT)
        self.loaded: object = None
        """Stands for the model that the child holds."""
        self.loads = 0
        """Since the child started."""
        self.facts = self._start()

    def _start(self) -> Facts:
        runtime, self.loaded, self.loads = self._runtime, None, 0
        try:
            return Facts(*self._send(("start", runtime.source, runtime.folder), START_TIMEOUT))
        except (RuntimeFailed, OSError) as error:
            self.child.close()
            raise UsageError(_cannot_start(runtime, str(error))) from None

    def ask(self, *call: object, seconds: float) -> Any:
        if not self.child.running:
            self._start()
        return self._send(call, seconds)

    def _send(self, call: tuple[object, ...], seconds: float) -> Any:
        try:
            result, error = self.child.call(call, seconds)
        except ChildTimedOut as hang:
            raise RuntimeFailed("timeout", f"the runtime {hang}") from None
        except ChildDied as death:
            raise _crash(death) from None
        if error is not None:
            raise RuntimeFailed("undecided", stable_ends(error))
        return result


_kept = lru_cache(maxsize=2)(_Connection)  # The second is for `--against`.


def _connection(runtime: Runtime) -> _Connection:
    return _kept(replace(runtime, passes=None, timeout=None))


def facts_of(runtime: Runtime) -> Facts:
    """Starts the runtime, or raises UsageError."""
    return _connection(runtime).facts


def stop_runtimes() -> None:
    """A child ends with the last reference to it."""
    _kept.cache_clear()


class Served:
    """The model is loaded at the first run, in the first form in which the runtime takes it."""

    def __init__(self, runtime: Runtime, model: ModelProto) -> None:
        self._runtime, self._model, self._connection = runtime, model, _connection(runtime)
        self._forms = forms_of(model)
        """Those that are left to try. Once one has run, it stays."""
        self._identity = object()
        self.load_seconds = self.run_seconds = 0.0
        self.seconds: float = _SECONDS
        """The limit for one load or run."""

    @property
    def form(self) -> Form:
        return self._forms[0]

    def never_pin(self) -> None:
        self._forms = [it for it in self._forms if not it.is_pinned]

    def run(self, feed: Mapping[str, Any]) -> list[Any]:
        """Raises `RuntimeFailed`."""
        feed = {name: it for name, it in feed.items() if it is not None}
        while True:
            try:
                outputs = self._run(feed)
            except RuntimeFailed as failure:
                if failure.verdict == "undecided" and self._forms[1:]:
                    del self._forms[0]
                # An earlier model may have corrupted the child's memory, so it gets a new child.
                elif not failure.may_be_corrupt or self._connection.loads <= 1:
                    raise
            else:
                del self._forms[1:]
                return outputs

    def fired(self, feed: Mapping[str, Any]) -> list[str]:
        """The passes that change the model, in the form in which it runs."""
        with suppress(RuntimeFailed):
            self.run(feed)
            content = self._content(feed)
            return list(self._connection.ask("fired", content, seconds=self.seconds))
        return []

    def _run(self, feed: Mapping[str, Any]) -> list[Any]:
        connection, form = self._connection, self.form
        key = (
            self._identity,
            form,
            {n: form.is_pinned and getattr(it, "shape", ()) for n, it in feed.items()},
        )
        if connection.loaded != key or not connection.child.running:
            content, connection.loaded = self._content(feed), None
            try:
                call = ("load", content, self._runtime.passes)
                self.load_seconds = connection.ask(*call, seconds=self.seconds)
            finally:
                connection.loads += 1
            connection.loaded = key
        packed = {name: worker.pack(it) for name, it in feed.items()}
        outputs, self.run_seconds = connection.ask("run", packed, seconds=self.seconds)
        if len(outputs) != (count := len(self._model.graph.output)):
            raise RuntimeFailed("shape", f"expected {count} outputs, got {len(outputs)}")
        return list(worker.unpack(outputs))

    def _content(self, feed: Mapping[str, Any]) -> bytes:
        model = in_form(self._model, self.form, feed)
        try:
            content: bytes = model.SerializeToString()
        except (EncodeError, ValueError):
            raise UsageError("a model for --runtime must be under 2 GB with its weights") from None
        extra = _SECONDS_FOR_A_NODE * len(list(all_nodes(model.graph)))
        extra += len(content) // _BYTES_IN_A_SECOND
        least = _SECONDS_IF_KNOWN if self._runtime.spec in KNOWN_RUNTIMES else _SECONDS
        self.seconds = self._runtime.timeout or round(least + extra)
        return content


def _crash(death: ChildDied) -> RuntimeFailed:
    """A Rust panic says where and why, and then unwinds into an abort."""
    if panic := re.search(r"panicked at (?:\S*/)?(\S+\.rs):\S*\s+(.*)", death.output):
        return RuntimeFailed("crash", stable(f"the runtime panicked in {panic[1]}: {panic[2]}"))
    words = stable(with_last_line(str(death), death.output, death.gave_up))
    return RuntimeFailed("crash", f"the runtime {words}", may_be_corrupt=True)


def _cannot_start(runtime: Runtime, cause: str) -> str:
    missing = re.search(r"No module named '(\w+)", cause)
    if missing and runtime.spec in KNOWN_RUNTIMES:
        # Not this package with its extra, whose onnxruntime would overwrite a GPU build there.
        package = _PACKAGES.get(runtime.spec, runtime.spec)
        install = command_line([runtime.python, "-m", "pip", "install", package])
        return (
            f"the runtime {runtime.spec} is not installed (no module named {missing[1]!r});"
            f" add the extra [{runtime.spec}], or run `{install}`"
        )
    return f"cannot load the runtime {runtime.spec!r}: {cause}"
