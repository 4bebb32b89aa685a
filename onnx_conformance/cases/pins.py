"""Default draws that stay put: the choices that hypothesis once made, replayed without it.

A line of a pin file is a draw's name and its indices, those past 9 in brackets.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from onnx import ModelProto

from onnx_conformance import registry
from onnx_conformance.cases.case import Case
from onnx_conformance.cases.catalogue import pattern_of
from onnx_conformance.cases.choices import Choose, Rejected, replayer, strategy_of
from onnx_conformance.cases.draws import DRAWS, Draws, named, put_in_contexts, strategy_seed

# Enough to show that a strategy works with the installed hypothesis.
_LIVE_DRAWS, _LIVE_EXPORTS = 2, 1
_DRAWS_AN_EXPORT = 20


@dataclass
class Pins:
    """The draws of a transform's strategy, or with `test_case` those of its torch module."""

    transform: str
    test_case: Case | None = None
    keep: Callable[[str, Callable[[], ModelProto]], ModelProto] | None = None
    """A cache for the pinned exports of a torch module."""

    def __post_init__(self) -> None:
        self._key = f"{self.test_case.name}_{self.transform}" if self.test_case else self.transform

    @property
    def path(self) -> Path:
        return registry.folder("generators") / "pins" / f"{self._key}.txt"

    def sample(self, choose: Choose) -> Case:
        if self.test_case is None:
            return put_in_contexts(pattern_of(self.transform).sample(choose), choose)
        export = registry.test_cases_module().vary(self.test_case.name, choose)
        return Case("draw", export, after=self.test_case.after)

    def lines(self) -> list[list[str]]:
        """The words of each line. A strategy that has no file yet is drawn now."""
        lines = self.path.read_text("ascii").splitlines() if self.path.exists() else self.redraw()
        return [line.split() for line in lines]

    def __iter__(self) -> Iterator[Case]:
        for _, indices in self.lines():
            with suppress(Rejected):  # An older onnx lacks the newest opsets.
                yield self.replay(indices)

    def replay(self, indices: str) -> Case:
        numbers = (int(it.strip("()")) for it in re.findall(r"\(\d+\)|\d", indices))
        sample = partial(self.sample, replayer(numbers))
        if self.test_case is None or self.keep is None:
            return named(sample())
        export = self.keep(f"{self._key} {indices}", lambda: sample().model())
        return named(Case("draw", export, after=self.test_case.after))

    def fresh(self, count: int, seed: str | None = None) -> Draws:
        return self._draws(self.sample, count, seed)

    def live(self) -> Draws:
        """A few draws by the installed hypothesis, which no baseline should record."""
        count = _LIVE_EXPORTS if self.test_case else _LIVE_DRAWS
        return Draws(strategy_of(self.sample), count, strategy_seed(self._key, "live"), count)

    def redraw(self, seed: str | None = None) -> list[str]:
        """The lines of a new pin file."""
        made: dict[str, list[int]] = {}

        def recording(choose: Choose) -> Case:
            indices: list[int] = []

            def noted(count: int) -> int:
                indices.append(choose(count))
                return indices[-1]

            case = self.sample(noted)
            made[named(case).name] = indices
            return case

        draws = self._draws(recording, DRAWS["quick"], seed)
        return [_line(case.name, made[case.name]) for case in draws]

    def _draws(self, sample: Callable[[Choose], Case], count: int, seed: str | None) -> Draws:
        if self.test_case:
            count = max(1, count // _DRAWS_AN_EXPORT)
        return Draws(strategy_of(sample), count, strategy_seed(self._key, seed))


def _line(name: str, indices: Sequence[int]) -> str:
    return f"{name} " + "".join(str(it) if it < 10 else f"({it})" for it in indices)
