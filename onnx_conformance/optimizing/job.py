"""What the user asked of `optimize`, and what came of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from onnx import ModelProto

from onnx_conformance.files.limits import readable_size
from onnx_conformance.optimizers import Optimizer
from onnx_conformance.options.groups import StepOptions
from onnx_conformance.oracle.settings import Checks
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.registry.options import Options


@dataclass(frozen=True, kw_only=True)
class Job(StepOptions):
    checks: Checks = field(default_factory=Checks)
    progress: Callable[[str], None] = lambda _: None

    @property
    def options(self) -> Options:
        return Options(
            input_shapes=self.checks.input_shapes,
            dynamic=self.dynamic,
            strict_initializers=self.checks.strict_initializers,
        )


@dataclass(frozen=True)
class DroppedStep:
    """A transform or an optimizer whose result was not used, and why."""

    step: str
    verdict: Verdict

    def __str__(self) -> str:
        return f"left out {self.step}: {self.verdict.message}"


@dataclass(frozen=True)
class Growth:
    """An optimizer whose sound result was too large, and the bytes before and after it."""

    step: str
    before: int
    after: int

    def __str__(self) -> str:
        sizes = f"from {readable_size(self.before)} to {readable_size(self.after)}"
        return f"left out {self.step}: it grows the model {sizes}"


@dataclass
class OptimizedModel:
    model: ModelProto
    """The last sound model: the original itself until a step is kept."""
    kept: list[str] = field(default_factory=list)
    left_out: list[DroppedStep] = field(default_factory=list)
    grown: list[Growth] = field(default_factory=list)
    operators_by_optimizer: dict[str, int] = field(default_factory=dict)
    optimizer: Optimizer | None = None
    """Another optimizer that made the model, under whose policies it was verified."""
    outputs: Sequence[Mapping[str, Any]] = ()
    """What a lossy check measured of each output."""
