"""The ways to vary an input by one number."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import copysign, isfinite
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import Array, is_float, limits_of
from onnx_conformance.oracle.inputs.aiming.boundaries import Turn
from onnx_conformance.oracle.inputs.roles import SIZING, Kind, Role
from onnx_conformance.oracle.inputs.sizes import resized
from onnx_conformance.oracle.inputs.trials import TrialPlan
from onnx_conformance.oracle.inputs.values import largest_safe

Search = tuple[float, float, float]
"""Where to start looking for a boundary, the first stride, and where to end."""

LONG_AXIS = 72
_LARGEST_SIZE = 2**20
_LARGEST_FLOAT = 1e12  # Its cube is still a float32.


@dataclass
class Knob(ABC):
    name: str
    """An input's or a symbol's."""
    low: float
    high: float
    is_whole: bool = True

    @abstractmethod
    def turned(self, base: TrialPlan, setting: Any) -> TrialPlan: ...

    @abstractmethod
    def searches(self, base: TrialPlan) -> Sequence[Search]: ...

    def allows(self, setting: Any, is_sentinel: bool = False) -> bool:
        return not isinstance(setting, str) and bool(self.low <= setting <= self.high)

    def around(self, root: Any, turn: Turn) -> list[Any]:
        """The settings that exercise a boundary at `root`, the most telling first."""
        if turn is Turn.POINT or isinstance(root, str) or not isfinite(root):
            is_whole = self.is_whole and not isinstance(root, str) and isfinite(root)
            hit = round(root) if is_whole else root
            return [hit] if turn in (Turn.POINT, Turn.STEP) and self.allows(hit, True) else []
        root = round(root) if self.is_whole else root
        step = 1 if self.is_whole else (abs(root) or 1) * self._nearness
        beyond = int(copysign(abs(root) // 8 + 2, root)) if self.is_whole else root or 1.0
        beside = (root + step, root - step)
        settings = [root + beyond, *(() if turn is Turn.CEILING else beside)]
        ties = [root] if turn is Turn.STEP and self.allows(root, True) else []
        kept = [setting for setting in settings if self.allows(setting)]
        return [*kept[:1], *ties, *kept[1:]]

    @property
    def _nearness(self) -> float:
        """A relative distance that is small, but which no rounding explains."""
        return 2**-10 if self.high >= _LARGEST_FLOAT else 2**-5


@dataclass
class Size(Knob):
    dispensable: Collection[str] = ()
    """Symbols that become 1 beside a long axis."""

    @classmethod
    def of(cls, symbol: str, may_be_empty: bool, dispensable: Collection[str]) -> "Size":
        return cls(symbol, 0 if may_be_empty else 1, _LARGEST_SIZE, True, dispensable)

    def turned(self, base: TrialPlan, setting: Any) -> TrialPlan:
        sizes = resized(base.sizes, self.name, int(setting))
        if setting > LONG_AXIS:
            sizes |= {it: 1 for it in self.dispensable if sizes[it] != setting}
        return replace(base, sizes=sizes)

    def searches(self, base: TrialPlan) -> Sequence[Search]:
        return (base.sizes[self.name], 8, self.high), (base.sizes[self.name], -1, self.low)


class Edit(Knob):
    """One that changes an input's values."""

    @abstractmethod
    def edited(self, values: Array, setting: Any) -> Array: ...

    def turned(self, base: TrialPlan, setting: Any) -> TrialPlan:
        return replace(base, edits={**base.edits, self.name: partial(self.edited, setting=setting)})

    def searches(self, base: TrialPlan) -> Sequence[Search]:
        from_one = [(1, 1, self.high), (1, -1, self.low)]
        return [*from_one, (-1, -1, self.low)] if self.low < -1 else from_one


@dataclass
class Fill(Edit):
    """Every element is the setting."""

    like: Any = None
    role: Role = Role()  # noqa: RUF009

    @classmethod
    def of(cls, name: str, values: Array, role: Role) -> "Fill":
        dtype = values.dtype
        if dtype.hasobject:
            return cls(name, 0, -1, True, dtype, role)
        most = _LARGEST_FLOAT if is_float(dtype) else largest_safe(dtype, role)
        most = _LARGEST_SIZE if role.kind in SIZING else most
        limits, number = limits_of(dtype), float if is_float(dtype) else int
        low, high = max(number(limits.min), -most), min(number(limits.max), most)
        return cls(name, low, high, not is_float(dtype), dtype, role)

    def allows(self, setting: Any, is_sentinel: bool = False) -> bool:
        """A value that the model itself looks for may be one that is otherwise kept away."""
        if self.like.hasobject or isinstance(setting, str):
            return self.like.hasobject and isinstance(setting, str)
        if self.is_whole and self.role.kind is Kind.DIVISOR and setting in (0, -1):
            return False
        if is_sentinel and self.role.kind is Kind.DATA and not self.is_whole:
            return not isfinite(setting) or abs(setting) <= float(limits_of(self.like).max)
        return super().allows(setting)

    def edited(self, values: Array, setting: Any) -> Array:
        return np.full(values.shape, setting, values.dtype)


class Gain(Edit):
    """Uneven values of that magnitude, for what a level input leaves at 0, as a variance."""

    def edited(self, values: Array, setting: Any) -> Array:
        pattern = np.resize([1, -1, 0.5, -0.25, 0.75], values.shape)
        return np.asarray(pattern * setting, values.dtype)


class Leading(Edit):
    """So many of the elements are true, from the start of each row or else of the whole."""

    def edited(self, values: Array, setting: Any) -> Array:
        rows = np.atleast_1d(values)
        places = np.arange(rows.size).reshape(rows.shape)
        if setting <= rows.shape[-1] and rows.size:
            places = places % rows.shape[-1]
        return np.asarray(places < setting, values.dtype).reshape(values.shape)
