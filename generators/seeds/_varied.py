"""Draws for the families that vary the other cases."""

from collections.abc import Sequence
from functools import cache
from random import Random

from onnx import ModelProto

from onnx_conformance import registry
from onnx_conformance.cases import Case
from onnx_conformance.cases.bundles import unbundle
from onnx_conformance.cases.catalogue import TEST_CASE_PREFIX, cases_of, seed_families

from ..variations import Variation

DERIVED = ("mutants", "spellings", "company")
"""The families that vary the others."""
LARGE = ("exports", "growth")


def draw_graph(random: Random) -> ModelProto:
    """Of a transform's case, or as often of one from another seed family."""
    families = [it for it in seed_families() if it not in (*DERIVED, *LARGE)]
    origin = random.choice(random.choice([registry.transform_names(), families]))
    return random.choice(unbundle(random.choice(small_cases(origin)).model()))


def draw_variant(variations: Sequence[Variation], random: Random) -> ModelProto:
    return random.choice(variations).draw(draw_graph(random), random)


@cache
def small_cases(origin: str) -> list[Case]:
    """All but the TestCases, whose images make them slow to judge."""
    return [it for it in cases_of(origin) if not it.name.startswith(TEST_CASE_PREFIX)]
