"""Every operator that onnxruntime runs, beside what optimizers rewrite it with."""

from pathlib import Path
from random import Random

from onnx import ModelProto

from .._stored import Selection

SELECTION = Selection(Path(__file__).with_name("selection"))
CASES = SELECTION.cases()


def draw(random: Random) -> ModelProto:
    from .variants import draw_bundle  # Collecting the cases need not pay for it.

    return draw_bundle(random)
