"""Boxes in rows from top to bottom, with a free lane for each edge that passes a row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from onnx_conformance.reports.boxes import Box

# In pixels, for the monospace sizes in page.css.
TITLE_CHARACTER = 7.3
NOTE_CHARACTER = 6.1
LINE_HEIGHT = 13
PADDING = 6
ROW_GAP = 26
COLUMN_GAP = 14
MARGIN = 4


class Port(NamedTuple):
    """A point on a slot's top or bottom side, as a share of its width."""

    slot: "Slot"
    share: float

    @property
    def x(self) -> int:
        return round(self.slot.x + self.slot.width * self.share)


@dataclass
class Slot:
    """The place of a box or, without one, of an edge on its way through a row."""

    box: Box | None
    row: int
    width: int = 0
    height: int = 0
    x: int = 0
    y: int = 0
    edges: list[tuple[Port, float]] = field(default_factory=list)
    """Where each arriving edge starts, and at which share of the width it ends."""


def lay_out(boxes: Sequence[Box]) -> list[Slot]:
    slots = _connected(boxes)
    _lower_sources(slots)
    slots += _lanes(slots)
    top = MARGIN
    for number in sorted({slot.row for slot in slots}):
        row = [slot for slot in slots if slot.row == number]
        top += _place_row(row, top) + ROW_GAP
    leftmost = min((slot.x for slot in slots), default=0)
    for slot in slots:
        slot.x += MARGIN - leftmost
    return slots


def extent(slots: Sequence[Slot]) -> tuple[int, int]:
    width = max((slot.x + slot.width for slot in slots), default=0)
    height = max((slot.y + slot.height for slot in slots), default=0)
    return width + MARGIN, height + MARGIN


def edge_strokes(slots: Sequence[Slot]) -> Iterator[str]:
    """SVG path commands: a curve, then an arrowhead at a box or a straight line through a lane."""
    for slot in slots:
        for start, share in slot.edges:
            x, y = start.x, start.slot.y + start.slot.height
            across, down = Port(slot, share).x - x, slot.y - y
            yield f"M{x} {y}c0 {down // 2} {across} {down // 3} {across} {down}"
            yield "m-3-5l3 5 3-5" if slot.box else f"v{slot.height}"


def _connected(boxes: Sequence[Box]) -> list[Slot]:
    """Only earlier boxes count as producers, so an invalid graph's cycle cannot trap this."""
    slots = []
    producers: dict[str, Port] = {}
    for box in boxes:
        edges = [(producers[name], at) for name, at in _spread(box.reads) if name in producers]
        row = max((start.slot.row + 1 for start, _ in edges), default=0)
        slot = Slot(box, row, *_size(box), edges=edges)
        producers.update((name, Port(slot, at)) for name, at in _spread(box.writes))
        slots.append(slot)
    return slots


def _spread(names: Sequence[str]) -> Iterator[tuple[str, float]]:
    """Ports go from left to right in operand order."""
    return ((name, (at + 1) / (len(names) + 1)) for at, name in enumerate(names) if name)


def _size(box: Box) -> tuple[int, int]:
    widths = [len(box.title) * TITLE_CHARACTER, *(len(note) * NOTE_CHARACTER for note in box.notes)]
    return round(max(widths)) + 4 * PADDING, len(widths) * LINE_HEIGHT + 2 * PADDING


def _lower_sources(slots: list[Slot]) -> None:
    """An input sits just above its first reader, and an output without a producer at the end."""
    last = max((slot.row for slot in slots), default=0)
    for source in slots:
        if not source.edges:
            rows = (slot.row for slot in slots for start, _ in slot.edges if start.slot is source)
            is_output = source.box and not source.box.writes
            source.row = last if is_output else min(rows, default=1) - 1


def _lanes(slots: list[Slot]) -> list[Slot]:
    """Splits long edges so that each spans one gap. Readers of one tensor share its lanes."""
    lanes: dict[tuple[int, float], Slot] = {}
    for slot in slots:
        for index, (start, end) in enumerate(slot.edges):
            for row in range(start.slot.row + 1, slot.row):
                lane = Slot(None, row, edges=[(start, 0)])
                start = Port(lanes.setdefault((id(start.slot), start.share), lane), 0)
            slot.edges[index] = start, end
    return list(lanes.values())


def _place_row(row: list[Slot], top: int) -> int:
    """Centres the row on x = 0, each slot under its producers, and returns its height."""
    row.sort(key=lambda slot: fmean([start.x for start, _ in slot.edges] or [float("inf")]))
    height = max(slot.height for slot in row)
    left = -(sum(slot.width + COLUMN_GAP for slot in row) - COLUMN_GAP) // 2
    for slot in row:
        slot.x, slot.y, slot.height = left, top, height
        left += slot.width + COLUMN_GAP
    return height
