"""Finds where a function of one number changes sign, in few calls."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, copysign, floor, isfinite, sqrt

_MOST_STRIDES = 12  # Each is up to 8 times the last, which spans an int32.
_MOST_LEVEL_STRIDES = 3  # A function that is level for so long does not depend on the number.
_MOST_NARROWINGS = 24  # Secants end far sooner on anything but a step.
_CLOSE = 1e-7  # A float32 unit.


@dataclass(frozen=True)
class RootFinder:
    function: Callable[[float], float | None]
    """It gives None where it cannot be evaluated."""
    is_whole: bool

    def root(self, start: float, stride: float, end: float) -> float | None:
        """The first from `start` towards `end`; an estimate where it lies too far to evaluate."""
        near, at_near = start, self.function(start)
        if not at_near:
            return None if at_near is None else start
        far, estimate, level = start + stride, None, 0
        for _ in range(_MOST_STRIDES):
            far = min(ceil(far), end) if stride > 0 else max(floor(far), end)
            if far == near or (at_far := self.function(far)) is None:
                return None if far == near else estimate
            if at_near * at_far <= 0 or not at_far:
                return self._narrowed(near, at_near, far, at_far)
            level += at_far == at_near
            if abs(at_far) > abs(at_near) or level == _MOST_LEVEL_STRIDES:
                return None
            estimate = _secant(near, at_near, far, at_far)
            reach = 8.0 if estimate is None else max((estimate - start) / (far - start), 1.1)
            near, at_near, far = far, at_far, start + (far - start) * reach
        return None

    def _narrowed(self, near: float, at_near: float, far: float, at_far: float) -> float:
        """Secants, which are exact for a line, take turns with halving, which never stalls."""
        for turn in range(_MOST_NARROWINGS):
            width = 1 if self.is_whole else _CLOSE * max(abs(near), abs(far))
            if not at_far or abs(far - near) <= width:
                break
            between = None if turn % 2 else _secant(near, at_near, far, at_far)
            between = _middle(near, far) if between is None else between
            if self.is_whole:
                between = min(max(round(between), min(near, far) + 1), max(near, far) - 1)
            if (value := self.function(between)) is None:
                break
            if value * at_near > 0:
                near, at_near = between, value
            else:
                far, at_far = between, value
        return far if self.is_whole or abs(at_far) <= abs(at_near) else near


def _secant(near: float, at_near: float, far: float, at_far: float) -> float | None:
    if at_near == at_far or not isfinite(at_near - at_far):
        return None
    return far - at_far * (far - near) / (at_far - at_near)


def _middle(first: float, second: float) -> float:
    """By magnitude, since an epsilon may lie many powers of ten below the other end."""
    if first * second < 0:
        return 0.0
    return copysign(sqrt(first * second), first) if first * second else (first + second) / 1024
