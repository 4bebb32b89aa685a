"""A graph as inline SVG. A page holds thousands, so all styling is left to page.css."""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from onnx_conformance.reports.boxes import Box
from onnx_conformance.reports.layout import LINE_HEIGHT, MARGIN, Slot, lay_out
from onnx_conformance.reports.markup import tag


def picture(boxes: Sequence[Box]) -> Element:
    slots = lay_out(boxes)
    width = max((slot.x + slot.width for slot in slots), default=0) + MARGIN
    height = max((slot.y + slot.height for slot in slots), default=0) + MARGIN
    return tag(
        "svg",
        tag("path", d="".join(stroke for slot in slots for stroke in _strokes(slot))),
        *(_drawn(slot.box, slot) for slot in slots if slot.box),
        width=width,
        height=height,
    )


def _strokes(slot: Slot) -> Iterator[str]:
    for start, share in slot.edges:
        x, y = start.x, start.slot.y + start.slot.height
        across, down = round(slot.x + slot.width * share) - x, slot.y - y
        yield f"M{x} {y}c0 {down // 2} {across} {down // 3} {across} {down}"
        arrowhead = "m-3-5l3 5 3-5"
        yield arrowhead if slot.box else f"v{slot.height}"


def _drawn(box: Box, slot: Slot) -> Element:
    centre = slot.x + slot.width // 2
    baseline = slot.y + (slot.height - len(box.notes) * LINE_HEIGHT) // 2 + 4
    notes = (tag("tspan", note, x=centre, dy=LINE_HEIGHT) for note in box.notes)
    classes = ["io"] * (not box.is_operator) + ["changed"] * box.changed
    return tag(
        "g",
        tag("rect", x=slot.x, y=slot.y, width=slot.width, height=slot.height),
        tag("text", box.title, *notes, x=centre, y=baseline),
        class_=" ".join(classes) or None,
    )
