"""A function that draws into a sketch, as a hypothesis strategy."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from hypothesis import strategies as st

from onnx_conformance.cases.case import Case
from onnx_conformance.cases.choices import Choices, Choose, strategy_of
from onnx_conformance.cases.sketch import Sketch
from onnx_conformance.protos.schemas import NEWEST_OPSET as NEWEST_OPSET

OLDEST_OPSET = 9


@dataclass(frozen=True)
class Pattern:
    """Draws a pattern into a sketch, on both sides of each guard."""

    draw_into: Callable[[Sketch], object]
    opsets: Sequence[int]
    excused: Mapping[str, str]
    """Globs of the schema features that it never draws, each with the reason."""

    def sample(self, choose: Choose) -> Case:
        """One draw. Raises `Rejected` where the choices give no valid model."""
        sketch = Sketch(choose, Choices(choose).pick(self.opsets))
        self.draw_into(sketch)
        return Case("draw", sketch.model(), options=sketch.options)

    def strategy(self) -> st.SearchStrategy[Case]:
        return strategy_of(self.sample)


def pattern(
    since: int = OLDEST_OPSET, until: int = NEWEST_OPSET, excused: Mapping[str, str] | None = None
) -> Callable[[Callable[[Sketch], object]], Pattern]:
    """Turn a function that draws into a sketch into a strategy over these opsets."""
    # Operators changed most in the early opsets, so those are drawn twice as often.
    weighted = [13, 18, *range(OLDEST_OPSET, 19), *range(OLDEST_OPSET, NEWEST_OPSET + 1)]
    opsets = [opset for opset in weighted if since <= opset <= until]
    return lambda draw_into: Pattern(draw_into, opsets, excused or {})
