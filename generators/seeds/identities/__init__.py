"""Identities that compilers use, each as it holds and one step away from that."""

from pathlib import Path
from random import Random

from onnx import ModelProto

from onnx_conformance.cases import Rejected
from onnx_conformance.cases.mutations import mutate

from .._stored import Selection
from .patterns import forms, patterns

SELECTION = Selection(Path(__file__).with_name("selection"))
CASES = SELECTION.cases()


def draw(random: Random) -> ModelProto:
    _, model = random.choice(list(forms(random.choice(patterns()))))
    if (mutant := mutate(model, random)) is None:
        raise Rejected("no step leads to a valid model")
    return mutant
