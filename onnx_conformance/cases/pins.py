"""Default draws that stay put: the choices that hypothesis once made, replayed without it.

A line of a pin file is a draw's name and its indices, those past 9 in brackets.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hypothesis import strategies as st

from onnx_conformance import registry
from onnx_conformance.cases.case import Case
from onnx_conformance.cases.catalogue import pattern_of
from onnx_conformance.cases.choices import Choose, Rejected, replayer, strategy_of, unless_rejected
from onnx_conformance.cases.draws import DRAWS, Draws, named, put_in_contexts, shrunk, strategy_seed

_LIVE_DRAWS = 10
_DRAWS_AN_EXPORT = 20
_TRIES_FOR_HIGH_CAPS = 200


@dataclass
class Pins:
    """The draws of a transform's strategy, or with `test_case` those of its torch module."""

    transform: str
    test_case: Case | None = None

    def __post_init__(self) -> None:
        self._key = f"{self.test_case.name}_{self.transform}" if self.test_case else self.transform
        self._replayed: dict[str, list[int]] = {}

    @property
    def path(self) -> Path:
        return registry.folder("generators") / "pins" / f"{self._key}.txt"

    def sample(self, choose: Choose) -> Case:
        if self.test_case is None:
            return put_in_contexts(pattern_of(self.transform).sample(choose), choose)
        export = registry.test_cases_module().vary(self.test_case.name, choose)
        return Case("draw", export, after=self.test_case.after)

    def recorded(self) -> dict[str, list[int]]:
        """The choices of each draw, by its name. A strategy that has no file yet draws them now."""
        lines = self.path.read_text("ascii").splitlines() if self.path.exists() else self.redraw()
        return {
            name: [int(it.strip("()")) for it in re.findall(r"\(\d+\)|\d", indices)]
            for name, indices in map(str.split, lines)
        }

    def __iter__(self) -> Iterator[Case]:
        for indices in self.recorded().values():
            # An older onnx lacks the newest opsets.
            with suppress(Rejected):
                case = named(self.sample(replayer(indices)))
                self._replayed[case.name] = indices
                yield case

    def shrink(self, case: Case, still_fails: Callable[[Case], bool]) -> Case:
        """hypothesis shrinks only what it draws, so it draws a byte a choice: a low one caps it."""
        indices = self._replayed[case.name]

        def capped(caps: bytes) -> Case:
            pairs = zip(indices, caps, strict=True)
            return self.sample(replayer([min(it, cap) if cap < 4 else it for it, cap in pairs]))

        caps = st.binary(min_size=len(indices), max_size=len(indices))
        strategy = caps.map(unless_rejected(capped))
        return shrunk(case, still_fails, strategy, seed=case.name, tries=_TRIES_FOR_HIGH_CAPS)

    def fresh(self, count: int, seed: str | None = None) -> Draws:
        return self._draws(self.sample, count, seed)

    def live(self) -> Draws:
        """A few draws by the installed hypothesis, which no baseline should record."""
        return self.fresh(_LIVE_DRAWS, "live")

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
        return [pin_line(case.name, made[case.name]) for case in draws]

    def _draws(self, sample: Callable[[Choose], Case], count: int, seed: str | None) -> Draws:
        if self.test_case:
            count = max(1, count // _DRAWS_AN_EXPORT)
        return Draws(strategy_of(sample), count, strategy_seed(self._key, seed))


def pin_line(name: str, indices: Sequence[int]) -> str:
    return f"{name} " + "".join(str(it) if it < 10 else f"({it})" for it in indices)
