"""The graphs from which a hunt starts. Each depends only on the seed, its source and a number."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from random import Random

from onnx import ModelProto

from onnx_conformance import registry
from onnx_conformance.cases import Case, Rejected
from onnx_conformance.cases.catalogue import (
    TEST_CASE_PREFIX,
    cases_of,
    draw_seed,
    pattern_of,
    seed_families,
)
from onnx_conformance.cases.mutations import mutate
from onnx_conformance.hunting.composing import compose
from onnx_conformance.hunting.pieces import pieces_of

COMPOSED, PATTERN, OPERATORS, FAMILY, NAMED, USER_PIECE = SOURCES = "cpofnu"
_OPERATORS_FAMILY = "operators"


class Seeds:
    def __init__(self, seed: int, models: str | None) -> None:
        self._seed = seed
        self._pieces = [] if models is None else pieces_of(Path(models), Random(seed))

    def graph(self, source: str, number: int) -> ModelProto:
        name = f"{self._seed}/{number}"
        if source == COMPOSED:
            return compose(name)
        random = Random(f"{name}/{source}")
        if source == PATTERN:
            return _pattern(random)
        if source == OPERATORS:
            return draw_seed(_OPERATORS_FAMILY, random)
        if source == FAMILY:
            others = [it for it in seed_families() if it != _OPERATORS_FAMILY]
            return draw_seed(random.choice(others), random)
        cases = self._named_cases if source == NAMED else self._pieces
        lap, place = divmod(number, len(cases))
        model = cases[place].model()
        return (mutate(model, random) if lap else None) or model

    @cached_property
    def _named_cases(self) -> list[Case]:
        """Every operator first. The TestCases' images would make them slow to judge."""
        cases = [
            (name, case)
            for name in (*registry.transform_names(), *seed_families())
            for case in cases_of(name)
            if not case.name.startswith(TEST_CASE_PREFIX)
        ]
        Random(self._seed).shuffle(cases)
        return [case for _, case in sorted(cases, key=lambda it: it[0] != _OPERATORS_FAMILY)]


def _pattern(random: Random) -> ModelProto:
    pattern = pattern_of(random.choice(registry.transform_names()))
    while True:
        with suppress(Rejected):
            return pattern.sample(random.randrange).model()
