"""What the caller's process sends to the child."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from onnx import ModelProto

from onnx_conformance.oracle.rules import Rules
from onnx_conformance.protos.adapters import Adapters

Feed = Mapping[str, Any]
"""Values for a model's inputs, by name."""
Shapes = Mapping[str, Sequence[int]]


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
    feeds: Sequence[Feed] = ()
    interface: InterfaceChange = field(default_factory=InterfaceChange)
    adapt: Adapters = field(default_factory=Adapters)
    session: OptimizedSession | None = None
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
