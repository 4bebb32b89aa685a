"""One of the two models under comparison: checked, loaded and run, each under the crash guard."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import onnx
from onnx import ModelProto

from onnx_conformance import files
from onnx_conformance.files.limits import HEAVY_BYTES, IN_MEMORY_BYTES, is_short_of_memory
from onnx_conformance.oracle.execution.crashes import CrashGuard, GuardedStep, RunFailed
from onnx_conformance.oracle.execution.dataflow import Dataflow
from onnx_conformance.oracle.execution.interpreter import Interpreter
from onnx_conformance.oracle.execution.kernels import PREPACKING
from onnx_conformance.oracle.execution.runtime import UNOPTIMIZED, RuntimeSession
from onnx_conformance.oracle.execution.seeding import is_random
from onnx_conformance.oracle.settings import Feed, OptimizedSession
from onnx_conformance.protos.inlining import inline_functions

_MEGABYTE = 1e6
_RUNS_IN_AN_ANALYSIS = 100


class Runner:
    def __init__(
        self, role: str, model: ModelProto, guard: CrashGuard, libraries: Sequence[str]
    ) -> None:
        self.role = role
        self.model = model
        self.guard = guard
        self.libraries = libraries
        self.last_run_seconds = 0.0
        self._bytes: bytes = model.SerializeToString()
        self.is_external = b"basepath" in self._bytes and files.has_external_data(model)
        self._size = files.stored_size(model) if self.is_external else len(self._bytes)
        self._least_budget = 3 + 5 * self._size / _MEGABYTE + len(model.graph.node) / 20
        self._session: RuntimeSession | None = None
        self._source: Runner | None = None
        self._optimized = UNOPTIMIZED
        self._runs = 0
        if b"Loop" in self._bytes:  # It may hang, and waiting for that once is enough.
            guard.announces = True

    def with_model(self, model: ModelProto, remark: str) -> "Runner":
        return Runner(f"{self.role} {remark}", model, self.guard, self.libraries)

    def served_by(self, source: "Runner", session: OptimizedSession) -> "Runner":
        """This model, with the values that an optimized session on `source` gives."""
        served = self.with_model(self.model, "in its session")
        served._source, served._optimized = source, session
        return served

    def same_as(self, other: "Runner") -> bool:
        return self._bytes == other._bytes and self._optimized == other._optimized

    @property
    def fits_in_memory(self) -> bool:
        return self._size <= IN_MEMORY_BYTES

    @property
    def is_heavy(self) -> bool:
        return self._size > HEAVY_BYTES

    @cached_property
    def inlined(self) -> ModelProto:
        """The model without local functions, where they can be inlined."""
        if self.model.functions:
            with suppress(RunFailed), self.guard.enter(f"inline {self.role}", self.cpu_budget()):
                return inline_functions(self.model)
        return self.model

    @cached_property
    def flow(self) -> Dataflow:
        return Dataflow(self.inlined)

    @cached_property
    def is_random(self) -> bool:
        return any(map(is_random, self.flow.nodes))

    @cached_property
    def interpreter(self) -> Interpreter:
        return Interpreter(self.inlined, self.libraries)

    def cpu_budget(self, feed: Feed | None = None) -> float:
        """The processor seconds after which a step on this model counts as hung."""
        fed = sum(getattr(value, "nbytes", 0) for value in (feed or {}).values())
        return self._least_budget + 50 * fed / _MEGABYTE

    def analysis(self, feed: Feed) -> GuardedStep:
        """A step for the many runs that it takes to weigh or locate a difference."""
        self._runs += 1
        name = f"analysis {self._runs} {self.role}"
        return self.guard.enter(name, _RUNS_IN_AN_ANALYSIS * self.cpu_budget(feed))

    def checker_error(self) -> str | None:
        try:
            with self.guard.enter(f"check {self.role}", self.cpu_budget()):
                checkable = files.for_checker(self.model) if self.is_external else self._bytes
                onnx.checker.check_model(checkable, full_check=True)
        except RunFailed as failure:
            return str(failure)
        return None

    def load(self) -> RuntimeSession:
        if self._session is None:
            with self.guard.enter(f"load {self.role}", self.cpu_budget()):
                self._session = (self._source or self)._open(self._optimized)
        return self._session

    def _open(self, optimized: OptimizedSession) -> RuntimeSession:
        model, folder = files.for_runtime(self.model) if self.is_external else (self._bytes, None)
        needs_prepacking = any(name.encode() in self._bytes for name in PREPACKING)
        return RuntimeSession(
            model,
            self.libraries,
            data_folder=folder,
            all_cores=self.is_heavy,
            # The planner takes a sequence's items for equally large, and then fails.
            reuse_buffers=b"Sequence" not in self._bytes,
            # It copies the weights, so they stay mapped unless the results depend on it.
            prepack=not self.is_external or optimized != UNOPTIMIZED or needs_prepacking,
            optimized=optimized,
        )

    def unload(self) -> None:
        """Make room for an analysis. A session on mapped weights is soon opened again."""
        if self.is_external and not self.is_random:
            self._session = None

    def rewind(self) -> None:
        """Start the random generators afresh: they move on with each run, also one that fails."""
        if self.is_random:
            self._session = None

    def run(self, feed: Feed, extra_seconds: float = 0) -> list[Any]:
        session = self.load()
        self._runs += 1
        start = time.process_time()
        budget = self.cpu_budget(feed) + extra_seconds
        try:
            with self.guard.enter(f"run {self._runs} {self.role}", budget):
                outputs = session.run(feed)
        except MemoryError:
            if is_short_of_memory() or not self.role.startswith("original"):
                raise
            raise RunFailed("there is not enough memory for what this input asks for") from None
        self.last_run_seconds = time.process_time() - start
        return outputs
