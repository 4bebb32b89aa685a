"""The graphs from which a hunt starts. Each depends only on the plan, its source and a number."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from random import Random
from typing import TypeVar

from onnx import ModelProto

from onnx_conformance.cases import Case, Rejected
from onnx_conformance.cases.catalogue import (
    TEST_CASE_PREFIX,
    cases_of,
    draw_seed,
    pattern_of,
    seed_families,
)
from onnx_conformance.cases.mutations import mutate
from onnx_conformance.errors import UsageError
from onnx_conformance.hunting.composing import compose
from onnx_conformance.hunting.pieces import pieces_of, random_piece
from onnx_conformance.hunting.plan import Hunt
from onnx_conformance.triage.cutting import Cutter

COMPOSED, PATTERN, OPERATORS, FAMILY, NAMED, IN_TURN, EXPORT_PIECE, USER_PIECE = SOURCES = (
    "cpofnteu"
)
_OPERATORS_FAMILY, _EXPORTS_FAMILY = "operators", "exports"
_T = TypeVar("_T")
_TRIES = 8
_STEM = 3  # Letters, so that `Fusion` meets `fuse`.
_TURNS_FOR_A_LIKE_NAME = 200


class Seeds:
    def __init__(self, plan: Hunt) -> None:
        self._plan = plan
        self._groups = plan.groups()
        self._families = [it for it in self._groups if it in seed_families()]
        self._transforms = [it for it in self._groups if it not in self._families]
        self._lists = {
            NAMED: _Selected(self._operators_first(), plan.admits),
            IN_TURN: _Selected(self._in_turn(), plan.admits),
        }
        if plan.models is not None:
            pieces = pieces_of(Path(plan.models), Random(plan.seed))
            self._lists[USER_PIECE] = _Selected(pieces, plan.admits)

    def graph(self, source: str, number: int) -> ModelProto:
        """A source with nothing that the plan admits gives way to the named cases."""
        random = Random(f"{self._plan.seed}/{number}/{source}")
        for _ in range(0 if source in self._lists else _TRIES):
            with suppress(Rejected):
                if self._plan.admits(model := self._draw(source, random)):
                    return model
        for name in (source, NAMED, USER_PIECE):
            if name in self._lists and (found := self._lists[name].at(number)):
                lap, case = found
                return (mutate(case.model(), random) if lap else None) or case.model()
        if self._groups == [_EXPORTS_FAMILY]:
            return self._draw(EXPORT_PIECE, random)
        raise UsageError(
            f"no selected case holds all of {', '.join(sorted(self._plan.target.ops))}"
        )

    def _draw(self, source: str, random: Random) -> ModelProto:
        if source == COMPOSED:
            return compose(_one_of(self._transforms, random), random)
        if source == PATTERN:
            return pattern_of(_one_of(self._transforms, random)).sample(random.randrange).model()
        if source == EXPORT_PIECE:
            return random_piece(_one_of(self._exports, random), random)
        small = (it for it in self._families if it != _EXPORTS_FAMILY)
        families = [it for it in small if (it == _OPERATORS_FAMILY) == (source == OPERATORS)]
        return draw_seed(_one_of(families, random), random)

    @cached_property
    def _exports(self) -> list[Cutter]:
        cases = cases_of(_EXPORTS_FAMILY) if _EXPORTS_FAMILY in self._families else ()
        return [Cutter(case.model()) for case in cases]

    def _cases_of(self, group: str) -> list[Case]:
        """Those that expect a rewrite come first. Whole models would be slow to judge."""
        if group == _EXPORTS_FAMILY:
            return []
        cases = [it for it in cases_of(group) if not it.name.startswith(TEST_CASE_PREFIX)]
        plainest = next((it for it in cases if it.expect), None)
        Random(f"{self._plan.seed}/{group}").shuffle(cases)
        cases.sort(key=lambda it: (it is not plainest, it.expect is None))
        return cases

    def _operators_first(self) -> Iterator[Case]:
        for is_first in (True, False):
            groups = (it for it in self._groups if (it == _OPERATORS_FAMILY) == is_first)
            cases = [case for group in groups for case in self._cases_of(group)]
            yield from Random(self._plan.seed).sample(cases, len(cases))

    def _in_turn(self) -> Iterator[Case]:
        """One of each transform and family in turn, which soon fires most passes of an optimizer.

        Cases that are named like the chosen passes get more turns.
        """
        chosen, random = list(map(_stems, self._plan.passes)), Random(self._plan.seed)
        turns = []
        for group in self._groups:
            weighted = [(_weight(chosen, group, case.name), case) for case in self._cases_of(group)]
            weighted.sort(key=lambda it: -it[0])
            turns += [
                (n / weight, random.random(), it) for n, (weight, it) in enumerate(weighted, 1)
            ]
        yield from (case for *_, case in sorted(turns, key=lambda it: it[:2]))


class _Selected:
    """The cases that a test admits. No more models are built for it than are asked for."""

    def __init__(self, cases: Iterable[Case], admits: Callable[[ModelProto], bool]) -> None:
        self._unread = (case for case in cases if admits(case.model()))
        self._read: list[Case] = []

    def at(self, number: int) -> tuple[int, Case] | None:
        """Past the last case it starts again, and says how often it has."""
        self._read += islice(self._unread, max(number + 1 - len(self._read), 0))
        if not self._read:
            return None
        lap, place = divmod(number, len(self._read))
        return lap, self._read[place]


def _one_of(choices: Sequence[_T], random: Random) -> _T:
    if not choices:
        raise Rejected("the plan selects none")
    return random.choice(choices)


def _stems(name: str) -> set[str]:
    return {word[:_STEM].lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def _weight(chosen: Sequence[set[str]], group: str, case: str) -> float:
    """By the largest share of a pass's words that the case's name has."""
    words = _stems(f"{group} {case}")
    likeness = max((len(it & words) / len(it) for it in chosen if it), default=0)
    return 1 + _TURNS_FOR_A_LIKE_NAME * likeness**6  # Two words of three get a tenth of them.
