"""One of the two models under comparison: checked, loaded and run, each as a stage."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import onnx
from onnx import ModelProto

from onnx_conformance import files
from onnx_conformance.oracle.dataflow import Dataflow
from onnx_conformance.oracle.inlining import inline_functions
from onnx_conformance.oracle.interpreter import Interpreter
from onnx_conformance.oracle.randomness import is_random
from onnx_conformance.oracle.request import Feed
from onnx_conformance.oracle.runtime import Session
from onnx_conformance.oracle.stages import Stage, StageFailed, Stages

_MEGABYTE = 1e6
_HEAVY_BYTES = 10 * _MEGABYTE
_RUNS_IN_AN_ANALYSIS = 100


class Subject:
    def __init__(
        self, role: str, model: ModelProto, stages: Stages, libraries: Sequence[str]
    ) -> None:
        self.role = role
        self.model = model
        self.stages = stages
        self.libraries = libraries
        self.last_run_seconds = 0.0
        self._bytes: bytes = model.SerializeToString()
        self.is_external = b"basepath" in self._bytes and files.has_external_data(model)
        self._size = files.stored_size(model) if self.is_external else len(self._bytes)
        self._session: Session | None = None
        self._runs = 0
        if b"Loop" in self._bytes:  # It may hang, and waiting for that once is enough.
            stages.announces = True

    def with_model(self, model: ModelProto, remark: str) -> "Subject":
        return Subject(f"{self.role} {remark}", model, self.stages, self.libraries)

    def same_as(self, other: "Subject") -> bool:
        return self._bytes == other._bytes

    @property
    def is_heavy(self) -> bool:
        return self._size > _HEAVY_BYTES

    @cached_property
    def inlined(self) -> ModelProto:
        """The model without local functions, where they can be inlined."""
        if self.model.functions:
            with suppress(StageFailed), self.stages.enter(f"inline {self.role}", self.patience()):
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

    def patience(self, feed: Feed | None = None) -> float:
        """The processor seconds after which a step on this model counts as hung."""
        fed = sum(getattr(value, "nbytes", 0) for value in (feed or {}).values())
        return 3 + (5 * self._size + 50 * fed) / _MEGABYTE + len(self.model.graph.node) / 20

    def analysis(self, feed: Feed) -> Stage:
        """A stage for the many runs that it takes to weigh or locate a difference."""
        self._runs += 1
        name = f"analysis {self._runs} {self.role}"
        return self.stages.enter(name, _RUNS_IN_AN_ANALYSIS * self.patience(feed))

    def checker_error(self) -> str | None:
        try:
            with self.stages.enter(f"check {self.role}", self.patience()):
                checkable = files.for_checker(self.model) if self.is_external else self._bytes
                onnx.checker.check_model(checkable, full_check=True)
        except StageFailed as failure:
            return str(failure)
        return None

    def load(self) -> Session:
        if self._session is None:
            with self.stages.enter(f"load {self.role}", self.patience()):
                model, folder = (
                    files.for_runtime(self.model) if self.is_external else (self._bytes, None)
                )
                self._session = Session(
                    model,
                    self.libraries,
                    data_folder=folder,
                    all_cores=self.is_heavy,
                    # The planner takes a sequence's items for equally large, and then fails.
                    reuse_buffers=b"Sequence" not in self._bytes,
                )
        return self._session

    def rewind(self) -> None:
        """Start the random generators afresh: they move on with each run, also one that fails."""
        if self.is_random:
            self._session = None

    def run(self, feed: Feed, extra_seconds: float = 0) -> list[Any]:
        session = self.load()
        self._runs += 1
        start = time.process_time()
        with self.stages.enter(
            f"run {self._runs} {self.role}", self.patience(feed) + extra_seconds
        ):
            outputs = session.run(feed)
        self.last_run_seconds = time.process_time() - start
        return outputs
