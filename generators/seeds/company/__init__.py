"""Cases beside copies of themselves, before strict readers, and with other numbers."""

from functools import partial
from pathlib import Path

from ...variations import COMPANY
from .._stored import Selection
from .._varied import draw_variant

SELECTION = Selection(Path(__file__).with_name("selection"))
CASES = SELECTION.cases()
draw = partial(draw_variant, COMPANY)
