"""The fixed cases, a step or two away from what their authors thought of."""

from pathlib import Path
from random import Random

from onnx import ModelProto

from onnx_conformance.cases import Rejected
from onnx_conformance.cases.mutations import mutate

from .._stored import Selection
from .._varied import draw_graph

SELECTION = Selection(Path(__file__).with_name("selection"))
CASES = SELECTION.cases()


def draw(random: Random) -> ModelProto:
    model = draw_graph(random)
    for _ in range(random.choice((1, 1, 2, 3))):
        if (mutant := mutate(model, random)) is None:
            raise Rejected("no step leads to a valid model")
        model = mutant
    return model
