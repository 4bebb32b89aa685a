"""What the caller's process sends to the child."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from onnx import ModelProto

from onnx_conformance.oracle.rules import Rules
from onnx_conformance.protos.adapters import Adapters
from onnx_conformance.runtimes.spec import Runtime

Feed = Mapping[str, Any]
"""Values for a model's inputs, by name."""
Shapes = Mapping[str, Sequence[int]]

# An output of all zeros scores 0 dB, and ordinary dynamic 8-bit forms of MiniLM and the PP-OCR
# classifier score 9 to 10 on generated inputs.
DEFAULT_MIN_SNR = 3.0


@dataclass(frozen=True)
class InterfaceChange:
    """How a transform changes the inputs on purpose."""

    pinned: Shapes = field(default_factory=dict)
    """For an input's name, the shape that it was pinned to."""
    freed: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """For an input's name, the axes that were made dynamic."""


@dataclass(frozen=True)
class OptimizedSession:
    """An onnxruntime session on the original, from which the candidate's values come."""

    level: str
    disabled: tuple[str, ...] = ()


@dataclass(frozen=True)
class Settings(Rules):
    """The options of `compare`."""

    input_shapes: Shapes = field(default_factory=dict)
    input_ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """For an input's name, the least and the greatest value that it takes. Either may be inf."""
    sizes: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """The same for a symbolic size of the original's inputs; see `declarations.symbols_of`."""
    feeds: Sequence[Feed] = ()
    min_snr: float | None = DEFAULT_MIN_SNR
    """Under `lossy`, the floor for each float output, in decibels."""
    interface: InterfaceChange = field(default_factory=InterfaceChange)
    adapt: Adapters = field(default_factory=Adapters)
    session: OptimizedSession | None = None
    runtime: Runtime | None = None
    """Must compute for the candidate what onnxruntime does."""
    seed: int = 0
    locate: bool = True
    time_limit: float | None = None


@dataclass(frozen=True)
class Request:
    before: ModelProto
    after: ModelProto | None
    """None asks only whether `before` runs."""
    settings: Settings
    fatal_steps: Mapping[str, str] | None = None
    """After a death: the steps known to end the child, each with how it ended."""
