"""What the caller's process sends to the child."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from onnx import ModelProto

from onnx_conformance.errors import UsageError
from onnx_conformance.options.groups import CheckOptions, SpeedOptions
from onnx_conformance.oracle.rules import Rules
from onnx_conformance.protos.adapters import Adapters
from onnx_conformance.runtimes.spec import Runtime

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


@dataclass(frozen=True, kw_only=True)
class Checks(Rules, CheckOptions):
    """The options that `compare` and `optimize` share."""

    adapt: Adapters = field(default_factory=Adapters)

    def checked(self) -> Self:
        if self.time_limit is not None and not self.time_limit > 0:
            raise UsageError(f"the time limit must be more than 0 seconds, not {self.time_limit:g}")
        if self.min_snr is not None and not self.min_snr < math.inf:
            raise UsageError(f"the least SNR must be a number of decibels, not {self.min_snr}")
        return replace(
            super().checked(),
            input_ranges=_checked_ranges(self.input_ranges, whole=False),
            sizes=_checked_ranges(self.sizes, whole=True),
        )


@dataclass(frozen=True, kw_only=True)
class Settings(Checks, SpeedOptions):
    """The options of `compare`."""

    interface: InterfaceChange = field(default_factory=InterfaceChange)
    locate: bool = True
    """Whether to look for a fault's `first_difference`."""
    session: OptimizedSession | None = None
    runtime: Runtime | None = None
    """Must compute for the candidate what onnxruntime does."""
    feeds: Sequence[Feed] = ()
    """`inputs`, once they are read."""


@dataclass(frozen=True)
class Request:
    before: ModelProto
    after: ModelProto | None
    """None asks only whether `before` runs."""
    settings: Settings
    fatal_steps: Mapping[str, str] | None = None
    """After a death: the steps known to end the child, each with how it ended."""


def _checked_ranges(ranges: Mapping[str, Sequence[Any]], whole: bool) -> dict[str, Any]:
    """Each as a pair of plain numbers. `whole` asks for sizes, which are counts."""
    kind, wanted = (Integral, "sizes, from 0 up") if whole else (Real, "numbers")
    checked = {}
    for name, ends in ranges.items():
        is_pair = np.shape(ends) == (2,) and all(isinstance(it, kind) for it in ends)
        if not is_pair or any(map(math.isnan, ends)) or (whole and min(ends) < 0):
            raise UsageError(f"the range of {name!r} must be two {wanted}, not {ends!r}")
        low, high = checked[name] = tuple(map(int if whole else float, ends))
        if low > high:
            raise UsageError(f"the range of {name!r} is empty: {low:g} is above {high:g}")
    return checked
