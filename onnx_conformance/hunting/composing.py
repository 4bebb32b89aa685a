"""Chains the transforms' patterns and other operators into one valid graph."""

from collections.abc import Sequence
from functools import cache
from random import Random

import numpy as np
from numpy.typing import DTypeLike
from onnx import ModelProto

from onnx_conformance import registry
from onnx_conformance.cases import FLOATS, Case, Pattern, Sketch, Value
from onnx_conformance.cases.catalogue import pattern_of
from onnx_conformance.cases.context import contexts

_UNARY = ("Relu", "Neg", "Abs", "Tanh", "Sigmoid", "Identity", "Softmax", "Transpose")
_BINARY = ("Add", "Mul", "Sub", "Max", "Min")
_PATTERN_TRIES = 12
_LARGEST_SIZE = 12


class _DoesNotFit(Exception):
    """No result so far suits the pattern's first input."""


class _Composition(Sketch):
    """A sketch in which a pattern starts from an earlier result, most often the latest."""

    must_connect = False

    def source(
        self,
        ranks: Sequence[int] = (2, 1, 3, 4),
        dtypes: Sequence[DTypeLike] = FLOATS,
        sizes: tuple[int, int] = (1, 4),
    ) -> Value:
        allowed = {np.dtype(dtype) for dtype in dtypes}
        largest = max(sizes[1], _LARGEST_SIZE)
        fitting = [
            value
            for value in self.results
            if value.rank in ranks
            and value.dtype in allowed
            and all(sizes[0] <= size <= largest for size in value.shape)
        ]
        must_connect, self.must_connect = self.must_connect, False
        if fitting:
            return self.pick(fitting) if self.rarely(4) else fitting[-1]
        if must_connect:
            raise _DoesNotFit
        return super().source(ranks, dtypes, sizes)

    def add_pattern(self, patterns: Sequence[Pattern]) -> None:
        for _ in range(_PATTERN_TRIES):
            self.must_connect = bool(self.results)
            try:
                self.pick(patterns).draw_into(self)
            except _DoesNotFit:
                continue
            return

    def add_other_operator(self) -> None:
        floats = [value for value in self.results if value.dtype == np.float32 and value.rank]
        if not floats:
            return
        x = floats[-1]
        if self.flag():
            self.op(self.pick(_UNARY), x)
        else:
            self.op(self.pick(_BINARY), x, self.pick([it for it in floats if it.shape == x.shape]))


def compose(transform: str, random: Random) -> ModelProto:
    """It starts with this transform's pattern. Some are put in a context or two."""
    case = Case("composed", _draw(pattern_of(transform), random))
    for context in random.choices(contexts(), k=random.choice((0, 0, 1, 1, 2))):
        case = context.wrap(case) or case
    return case.model()


def _draw(first: Pattern, random: Random) -> ModelProto:
    sketch = _Composition(random.randrange, random.choice(first.opsets))
    patterns = [pattern for pattern in _patterns() if sketch.opset in pattern.opsets]
    first.draw_into(sketch)
    for _ in range(random.randint(1, 3)):
        if sketch.rarely(4):
            sketch.add_other_operator()
        sketch.add_pattern(patterns)
    return sketch.model()


@cache
def _patterns() -> list[Pattern]:
    return [pattern_of(name) for name in registry.transform_names()]
