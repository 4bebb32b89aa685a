"""What the caller's process sends to the child."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from onnx import ModelProto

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
class Settings:
    """The options of `compare`."""

    input_shapes: Shapes = field(default_factory=dict)
    feeds: Sequence[Feed] = ()
    rtol: float | None = None
    atol: float | None = None
    custom_op_libraries: Sequence[str] = ()
    strict_initializers: bool = False
    interface: InterfaceChange = field(default_factory=InterfaceChange)
    seed: int = 0
    locate: bool = True

    @property
    def has_tolerance(self) -> bool:
        return self.rtol is not None or self.atol is not None


@dataclass(frozen=True)
class Request:
    before: ModelProto
    after: ModelProto | None
    """None asks only whether `before` runs."""
    settings: Settings
    fatal_steps: Mapping[str, str] | None = None
    """After a death: the guard known to end the child, each with how it ended."""
