"""A block is written once, as a function of its choices. Cases and draws both come from it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property, partial
from random import Random
from typing import Any

from onnx import ModelProto

from onnx_conformance.cases import Case, Rejected
from onnx_conformance.cases.choices import Choose
from onnx_conformance.cases.patterns import NEWEST_OPSET
from onnx_conformance.protos.schemas import NotInOpset

from .blueprint import Blueprint

_STEPS_IN_A_DRAW = (1, 2, 2, 3, 3, 4, 6)


def _first(count: int) -> int:
    return 0


@dataclass(frozen=True)
class Block:
    name: str
    write: Callable[[Blueprint], object]
    opsets: Sequence[int]
    """The plain form's, then those that are cases too."""
    since: int
    answers: Mapping[str, Any] = field(default_factory=dict)
    varied: Sequence[str] = ("*",)
    """Globs of the choices whose options are cases. Draws vary every choice without an answer."""

    def form(self, name: str, *varied: str, **answers: Any) -> "Block":
        """Another plain form, with these answers, from which the `varied` choices step."""
        merged = {**self.answers, **answers}
        return replace(self, name=f"{self.name}_{name}", answers=merged, varied=varied)

    def case(self) -> Case:
        return Case(self.name, partial(self._model, _first))

    def neighbours(self) -> Iterator["Block"]:
        """The forms that are one step away."""
        offered = self._written(_first).offered if self.varied else {}
        for choice, options in offered.items():
            if choice in self.answers or not any(fnmatchcase(choice, it) for it in self.varied):
                continue
            for option in options[1:]:
                name = choice if option is True else f"{choice}_{_label(option)}"
                yield self.form(name, **{choice: option})

    def draw(self, random: Random) -> ModelProto:
        """A few steps from the plain form. Many more would leave nothing for a pass to match."""
        chance = random.choice(_STEPS_IN_A_DRAW) / self._decisions
        return self._model(
            lambda count: random.randrange(1, count) if random.random() < chance else 0
        )

    @cached_property
    def _decisions(self) -> int:
        asked: list[int] = []

        def note(count: int) -> int:
            asked.append(count)
            return 0

        self._written(note)
        return len(asked)

    def _model(self, choose: Choose) -> ModelProto:
        return self._written(choose).model()

    def _written(self, choose: Choose) -> Blueprint:
        """In the chosen opset, or else in the first later one that has all that it takes."""
        g = Blueprint(choose, self.answers)
        chosen = g.choice("opset", *self.opsets, rare=range(self.since, NEWEST_OPSET + 1))
        for g.opset in range(chosen, NEWEST_OPSET + 1):
            try:
                self.write(g)
            except NotInOpset:
                later = Blueprint(choose, g.answers)
                later.offered, g = g.offered, later
                continue
            g.finish()
            return g
        raise Rejected(f"no opset has all of {self.name}")


def block(*opsets: int, since: int = 11) -> Callable[[Callable[[Blueprint], object]], Block]:
    """Draws take any opset from `since` on."""
    return lambda write: Block(write.__name__, write, opsets, since)


class SeedFamily:
    """The `cases` and `draw` of a seed family."""

    def __init__(self, *blocks: Block) -> None:
        self._blocks = blocks
        # One form is often the neighbour of another, and then goes by its own name.
        forms: dict[object, Block] = {}
        for form in (*blocks, *(it for each in blocks for it in each.neighbours())):
            forms.setdefault((form.write, repr(sorted(form.answers.items()))), form)
        self.cases = [form.case() for form in sorted(forms.values(), key=lambda it: it.name)]

    def draw(self, random: Random) -> ModelProto:
        return random.choice(self._blocks).draw(random)


def _label(option: object) -> str:
    if isinstance(option, tuple | list):
        separator = "x" if isinstance(option, tuple) else "_"
        return separator.join(map(_label, option)) or "scalar"
    return str(option).lower().replace("-", "minus").replace(".", "p")
