"""The cases and the strategy that each transform's generator defines."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from random import Random

from onnx import ModelProto

from onnx_conformance import registry
from onnx_conformance.cases.case import Case
from onnx_conformance.cases.choices import Rejected
from onnx_conformance.cases.context import Context, contexts
from onnx_conformance.cases.patterns import Pattern
from onnx_conformance.registry.options import Options
from onnx_conformance.registry.seeds import seed_families as seed_families
from onnx_conformance.registry.seeds import seed_module

TEST_CASE_PREFIX = "test_case_"
SPARE_CASES = registry.folder("generators") / "spare_cases.txt"


def cases_of(transform: str) -> Sequence[Case]:
    """The fixed cases of a transform or of a seed family."""
    is_seed_family = transform in seed_families()
    module = seed_module(transform) if is_seed_family else registry.generator_module(transform)
    cases: Sequence[Case] = module.CASES
    return cases


def is_spare(transform: str, case: str) -> bool:
    """Such a case adds nothing to the others, and runs only where it is named or recorded."""
    return f"{transform}/{case}" in _spare_cases()


@cache
def _spare_cases() -> frozenset[str]:
    return frozenset(SPARE_CASES.read_text("ascii").split())


def draw_seed(family: str, random: Random) -> ModelProto:
    """One more model of a seed family, for a hunt."""
    while True:
        with suppress(Rejected):
            model: ModelProto = seed_module(family).draw(random)
            return model


def pattern_of(transform: str) -> Pattern:
    found: Pattern = registry.generator_module(transform).draw
    return found


def torch_modules_of(transform: str) -> list[Case]:
    """The TestCases that can be varied. Options name sizes, and so fit one export alone."""
    numbered = registry.test_cases_module().NUMBERED
    return [it for it in cases_of(transform) if it.name in numbered and it.options == Options()]


def with_contexts(
    cases: Sequence[Case], every_case: bool = False
) -> Iterator[tuple[Case, Context | None]]:
    """Each case alone, and the chosen ones in each context. No model is built.

    `every_case` leaves out only the TestCases, whose images make them slow to judge.
    """
    first = next((case for case in cases if case.expect), cases[0] if cases else None)
    for case in cases:
        yield case, None
        is_small = not case.name.startswith(TEST_CASE_PREFIX)
        if case is first or case.in_contexts or (every_case and is_small):
            yield from ((case, context) for context in contexts())


def placed_cases_of(
    transform: str, every_case: bool = False
) -> Iterator[tuple[Case, Context | None]]:
    """A seed family's cases are many, and vary their surroundings already."""
    is_seed_family = transform in seed_families()
    for case, context in with_contexts(cases_of(transform), every_case):
        if context is None or case.in_contexts or not is_seed_family:
            yield case, context


def all_cases_of(transform: str) -> Iterator[Case]:
    """Every named case of a default run."""
    for case, context in placed_cases_of(transform):
        wrapped = case if context is None else context.wrap(case)
        if wrapped is not None and not is_spare(transform, wrapped.name):
            yield wrapped
