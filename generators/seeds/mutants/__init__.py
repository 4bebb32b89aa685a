"""The fixed cases, a step or two away from what their authors thought of."""

from functools import cache
from pathlib import Path
from random import Random

from onnx import ModelProto

from onnx_conformance import registry
from onnx_conformance.cases import Case, Rejected
from onnx_conformance.cases.bundles import unbundle
from onnx_conformance.cases.catalogue import TEST_CASE_PREFIX, cases_of, seed_families
from onnx_conformance.cases.mutations import mutate

from .._stored import Selection

SELECTION = Selection(Path(__file__).with_name("selection"))
CASES = SELECTION.cases()


def draw(random: Random) -> ModelProto:
    """From a transform's case, or as often from one of another seed family."""
    others = [it for it in seed_families() if cases_of(it) is not CASES]
    origin = random.choice(random.choice([registry.transform_names(), others]))
    model = random.choice(unbundle(random.choice(small_cases(origin)).model()))
    for _ in range(random.choice((1, 1, 2, 3))):
        if (mutant := mutate(model, random)) is None:
            raise Rejected("no step leads to a valid model")
        model = mutant
    return model


@cache
def small_cases(origin: str) -> list[Case]:
    """All but the TestCases, whose images make them slow to judge."""
    return [it for it in cases_of(origin) if not it.name.startswith(TEST_CASE_PREFIX)]
