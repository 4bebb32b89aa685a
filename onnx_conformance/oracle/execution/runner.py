"""One of the two models under comparison: checked, loaded and run, each under the crash guard."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import onnx
from onnx import ModelProto

from onnx_conformance import files
from onnx_conformance.files.limits import HEAVY_BYTES, IN_MEMORY_BYTES, is_short_of_memory
from onnx_conformance.oracle.execution.crashes import CrashGuard, GuardedStep, RunFailed, refusal
from onnx_conformance.oracle.execution.dataflow import Dataflow, with_unique_names
from onnx_conformance.oracle.execution.interpreter import Interpreter
from onnx_conformance.oracle.execution.kernels import PREPACKING
from onnx_conformance.oracle.execution.runtime import UNOPTIMIZED, RuntimeSession
from onnx_conformance.oracle.operators import is_random
from onnx_conformance.oracle.settings import Feed, OptimizedSession
from onnx_conformance.protos.inlining import inline_definitions, inline_functions
from onnx_conformance.runtimes.session import Served
from onnx_conformance.runtimes.spec import Runtime

Server = OptimizedSession | Runtime
_MEGABYTE = 1e6
_RUNS_IN_AN_ANALYSIS = 100  # Twice what the perturbed and float64 runs of both models come to.


class CannotFollow(Exception):
    """A model computes in float16, and cannot be run node by node."""


class Runner:
    def __init__(
        self,
        model: ModelProto,
        guard: CrashGuard,
        libraries: Sequence[str],
        is_original: bool,
    ) -> None:
        self.is_original = is_original
        self.rounds_each_node = True
        """Whether float16 is rounded after each node, which a whole session does not do."""
        self.model = model
        self.guard = guard
        self.libraries = libraries
        self.last_run_seconds = 0.0
        self._bytes: bytes = model.SerializeToString()
        self.is_external = b"basepath" in self._bytes and files.has_external_data(model)
        self.size = files.stored_size(model) if self.is_external else len(self._bytes)
        self._least_budget = 3 + 5 * self.size / _MEGABYTE + len(model.graph.node) / 20
        self._session: RuntimeSession | Served | None = None
        self._source: Runner | None = None
        self._server: Server = UNOPTIMIZED

    def with_model(self, model: ModelProto) -> "Runner":
        return Runner(model, self.guard, self.libraries, self.is_original)

    def with_definitions_of(self, ops: Iterable[str]) -> "Runner":
        """Raises `RunFailed` where onnx cannot spell them out, or onnxruntime not load that."""
        with self.guard.enter(self.cpu_budget()), _refusals():
            model = inline_definitions(onnx.shape_inference.infer_shapes(self.inlined), ops)
        defined = self.with_model(model)
        defined.load()
        return defined

    def served_by(self, source: "Runner", server: Server) -> "Runner":
        """This model, with the values that an optimized session or a runtime gives for `source`."""
        served = self.with_model(self.model)
        served._source, served._server = source, server
        served.rounds_each_node = source.rounds_each_node = False
        return served

    @property
    def is_served(self) -> bool:
        return self._source is not None

    def same_as(self, other: "Runner") -> bool:
        return self._bytes == other._bytes and self._server == other._server

    @property
    def fits_in_memory(self) -> bool:
        return self.size <= IN_MEMORY_BYTES

    @property
    def is_heavy(self) -> bool:
        return self.size > HEAVY_BYTES

    @cached_property
    def inlined(self) -> ModelProto:
        """Without local functions, where they can be inlined, and with no name used twice."""
        model = self.model
        if model.functions:
            with suppress(RunFailed), self.guard.enter(self.cpu_budget()), _refusals():
                model = inline_functions(model)
        return with_unique_names(model)

    @cached_property
    def flow(self) -> Dataflow:
        return Dataflow(self.inlined, self.libraries)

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
        return self.guard.enter(_RUNS_IN_AN_ANALYSIS * self.cpu_budget(feed))

    def checker_error(self) -> str | None:
        checkable = files.for_checker(self.model) if self.is_external else self._bytes
        try:
            with self.guard.enter(self.cpu_budget()), _refusals():
                onnx.checker.check_model(checkable, full_check=True)
        except RunFailed as failure:
            return str(failure)
        return None

    def load(self) -> RuntimeSession | Served:
        if self._session is None:
            with self.guard.enter(self.cpu_budget()):
                self._session = (self._source or self)._open(self._server)
        return self._session

    def _open(self, server: Server) -> RuntimeSession | Served:
        if isinstance(server, Runtime):
            return Served(server, self.model)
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
            prepack=not self.is_external or server != UNOPTIMIZED or needs_prepacking,
            optimized=server,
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
        start = time.process_time()
        try:
            with self.guard.enter(self.cpu_budget(feed) + extra_seconds):
                outputs = session.run(feed)
        except MemoryError:
            if is_short_of_memory() or not self.is_original:
                raise
            raise RunFailed("there is not enough memory for what this input asks for") from None
        self.last_run_seconds = time.process_time() - start
        if self.rounds_each_node and self.flow.computes_in_half:
            return self._node_by_node(feed, outputs)
        return outputs

    def _node_by_node(self, feed: Feed, whole: list[Any]) -> list[Any]:
        try:
            with self.analysis(feed):
                results = self.interpreter.results(feed)
        except RunFailed as failure:
            raise CannotFollow(str(failure)) from failure
        # A loop that makes no turn leaves the type of its results to the session.
        return [
            it if getattr(it, "size", 1) else own for it, own in zip(results, whole, strict=True)
        ]


@contextmanager
def _refusals() -> Iterator[None]:
    """onnx refuses a model with errors of many types."""
    try:
        yield
    except Exception as error:
        raise refusal(error) from error
