"""Small models of today's kinds, as torch's dynamo exporter writes them.

They are pinned under golden/exports/, so this file needs no torch. `modules/` holds their source.
"""

from functools import partial
from random import Random

from onnx import ModelProto

from onnx_conformance import registry
from onnx_conformance.cases import Case, Rejected
from onnx_conformance.cases.mutations import mutate
from onnx_conformance.goldens import parse

PINS = registry.folder("golden") / "exports"


def _load(name: str) -> ModelProto:
    return parse((PINS / f"{name}.onnxtxt").read_text("utf-8"))


CASES = [Case(it.stem, partial(_load, it.stem)) for it in sorted(PINS.glob("*.onnxtxt"))]


def draw(random: Random) -> ModelProto:
    if (mutant := mutate(random.choice(CASES).model(), random)) is None:
        raise Rejected("no step leads to a valid model")
    return mutant
