"""Cases with their nodes written in the other ways that the specification allows."""

from functools import partial
from pathlib import Path

from ...variations import SPELLINGS
from .._stored import Selection
from .._varied import draw_variant

SELECTION = Selection(Path(__file__).with_name("selection"))
CASES = SELECTION.cases()
draw = partial(draw_variant, SPELLINGS)
