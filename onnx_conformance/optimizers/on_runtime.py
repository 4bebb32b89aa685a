"""A runtime behind the interface of all that is judged: alone, or after an optimizer."""

from collections.abc import Container, Sequence
from copy import copy
from dataclasses import replace
from uuid import uuid4

from onnx import ModelProto

from onnx_conformance.optimizers.interface import Optimizer
from onnx_conformance.oracle import sample_inputs
from onnx_conformance.registry.options import Options
from onnx_conformance.runtimes.session import Served, facts_of, stop_runtimes
from onnx_conformance.runtimes.spec import Runtime


class OnRuntime(Optimizer):
    """Its passes are those of the optimizer that comes `first`, or else the runtime's."""

    def __init__(self, runtime: Runtime, first: Optimizer | None = None) -> None:
        self._runtime, self._facts, self.first = runtime, facts_of(runtime), first
        self.spec = self.name = runtime.spec
        self.version, self.allow = self._facts.version, frozenset(runtime.allow)
        self.python, self.timeout = runtime.python, runtime.timeout
        self.files = runtime.files
        self.tells_what_fired = self._facts.tells_what_fired
        if first is not None:
            self.spec, self.name = (f"{it} on {runtime.spec}" for it in (first.spec, first.label))
            self.allow, self.lossy = self.allow | first.allow, first.lossy
            self.tells_what_fired = first.tells_what_fired

    @property
    def is_hidden(self) -> bool:
        return self.first is None

    @property
    def is_reference(self) -> bool:
        return self.first is not None and self.first.is_reference

    def __call__(self, model: ModelProto, passes: Sequence[str] | None = None) -> ModelProto:
        return model if self.first is None else self.first(model, passes)

    def passes(self) -> list[str]:
        return list(self._facts.passes) if self.first is None else self.first.passes()

    def source(self, passes: Sequence[str] | None = None) -> str:
        return "optimize = lambda model: model" if self.first is None else self.first.source(passes)

    def for_case(self, transforms: Sequence[str] | None, options: Options) -> Optimizer:
        if self.first is None:
            return self
        fitted = copy(self)
        fitted.first = self.first.for_case(transforms, options)
        return fitted

    def runtime(self, passes: Sequence[str] | None = None) -> Runtime:
        is_chosen = self.first is None and passes is not None
        return replace(self._runtime, passes=tuple(passes or ()) if is_chosen else None)

    def fired(self, model: ModelProto, among: Container[str] | None = None) -> list[str] | None:
        if self.first is not None:
            return self.first.fired(model, among)
        if not self.tells_what_fired:
            return None
        fired = Served(self._runtime, model).fired(sample_inputs(model) or {})
        return [it for it in self.passes() if it in fired and (among is None or it in among)]

    def close(self) -> None:
        stop_runtimes()
        self._runtime = replace(self._runtime, token=uuid4().hex)  # So the oracle starts another.
        if self.first is not None:
            self.first.close()
