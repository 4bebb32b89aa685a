"""A big weight that is known by the draw that made it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?"
_RECIPE = re.compile(rf"RandomState\((\d{{1,9}})\)\.uniform\(({_NUMBER}), ({_NUMBER})\)")


@dataclass(frozen=True)
class Seeded:
    """A tensor whose doc string is `str(seeded)` is stored as that, if it holds this draw."""

    seed: int
    low: float
    high: float

    def __str__(self) -> str:
        return f"RandomState({self.seed}).uniform({self.low!r}, {self.high!r})"

    @classmethod
    def read(cls, text: str) -> Self | None:
        recipe = _RECIPE.fullmatch(text)
        return cls(int(recipe[1]), float(recipe[2]), float(recipe[3])) if recipe else None

    def draw(self, shape: Sequence[int]) -> NDArray[np.float32]:
        # RandomState's stream is frozen across numpy releases. Scaling in two steps keeps a
        # fused multiply-add on some processors from changing the last digit.
        unit = np.random.RandomState(self.seed).random_sample(tuple(shape))
        return np.asarray(unit * (self.high - self.low) + self.low, np.float32)
