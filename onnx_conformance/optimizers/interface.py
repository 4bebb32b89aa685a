"""What `test`, `hunt` and `optimize` know of an optimizer."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Container, Sequence
from typing import Self

from onnx import ModelProto

from onnx_conformance.bisection import passes_that_change
from onnx_conformance.oracle.settings import OptimizedSession
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.registry.options import Options
from onnx_conformance.runtimes.spec import Runtime

REFERENCE = "reference"
DEFAULT_TIMEOUT = 60
_BYTES_PER_EXTRA_SECOND = 1_000_000


class OptimizerFailed(Exception):
    """One call gave no model. `output` is what it printed last, and the traceback."""

    def __init__(
        self,
        verdict: Verdict,
        output: str = "",
        guilty_pass: str | None = None,
        is_out_of_memory: bool = False,
    ) -> None:
        super().__init__(verdict, output, guilty_pass, is_out_of_memory)
        self.verdict = verdict
        self.output = output
        self.guilty_pass = guilty_pass
        self.is_out_of_memory = is_out_of_memory

    def __str__(self) -> str:
        return self.verdict.message


def label_of(name: str, version: str | None) -> str:
    return f"{name} {version}" if version else name


class Optimizer(ABC):
    spec: str
    name: str
    version = ""
    """Empty where the optimizer states none."""
    python = sys.executable
    timeout: float | None = None
    allow: frozenset[str] = frozenset()
    """The policies that its own docs promise."""
    lossy = False
    files: Sequence[str] = ()
    """The user's own files that it consists of, from the working directory."""
    tells_what_fired = True
    """Given that it lists its passes."""

    @property
    def is_hidden(self) -> bool:
        """Whether it rewrites out of sight, as a runtime does, and returns what it was given."""
        return False

    @property
    def label(self) -> str:
        return label_of(self.name, self.version)

    @property
    def is_reference(self) -> bool:
        return self.spec == REFERENCE

    @abstractmethod
    def __call__(self, model: ModelProto, passes: Sequence[str] | None = None) -> ModelProto:
        """The optimized copy of a model: by the default settings, or by some of `passes()`."""

    @abstractmethod
    def passes(self) -> list[str]:
        """The default passes in their order, or none where they cannot be chosen."""

    @abstractmethod
    def source(self, passes: Sequence[str] | None = None) -> str:
        """Python that stands alone, holds no absolute path, and defines `optimize(model)`."""

    def for_case(self, transforms: Sequence[str] | None, options: Options) -> "Optimizer":
        """The reference runs only the transforms that a case is about; any other runs whole."""
        return self

    def session(self, passes: Sequence[str] | None = None) -> OptimizedSession | None:
        """Where values come from a session on the original, and not from the model returned."""
        return None

    def runtime(self, passes: Sequence[str] | None = None) -> Runtime | None:
        """Where the model returned is to run."""
        return None

    def fired(self, model: ModelProto, among: Container[str] | None = None) -> list[str] | None:
        """The passes that change this model, of all or of some. None where that cannot be told."""
        if not (passes := self.passes()):
            return None
        return list(passes_that_change(passes, lambda chosen: self._outcome(model, chosen), among))

    def _outcome(self, model: ModelProto, passes: Sequence[str]) -> object:
        """Without the metadata, in which some optimizers record the passes that they skipped."""
        try:
            result = self(model, passes)
        except OptimizerFailed as failure:
            return failure.verdict.message
        result.graph.ClearField("metadata_props")
        return result.graph, result.functions

    def time_limit(self, model_bytes: int) -> float:
        return self.timeout or DEFAULT_TIMEOUT + model_bytes // _BYTES_PER_EXTRA_SECOND

    def close(self) -> None:  # noqa: B027
        """End its worker, if it has one. A later call starts another."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
