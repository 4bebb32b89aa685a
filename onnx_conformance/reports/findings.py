"""The page's entries: one for each fault, and one for each group of missed or undecided cases."""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from onnx_conformance.reports.boxes import Box, compared_boxes
from onnx_conformance.reports.columns import counted
from onnx_conformance.reports.markup import tag
from onnx_conformance.reports.picture import picture
from onnx_conformance.results import Diagram, Result


def fault_entries(results: Sequence[Result], label: str) -> Iterator[Element]:
    for fault in results:
        if fault.is_fault:
            body = [_evidence(fault), _pictures(fault)]
            yield _entry(fault.verdict, f"{fault.transform} / {fault.case}", label, body)


def open_entries(results: Sequence[Result], label: str) -> Iterator[Element]:
    """The cases of one transform that were missed, and those that were not settled."""
    groups = {
        "missed": [result.case for result in results if result.structure == "missed"],
        "undecided": [
            f"{result.case}: {result.detail}" if result.detail else result.case
            for result in results
            if result.verdict == "undecided"
        ],
    }
    for kind, lines in groups.items():
        if lines:
            title = f"{results[0].transform}: {counted(len(lines), 'case')}"
            yield _entry(kind, title, label, [tag("pre", "\n".join(lines), class_="evidence")])


def _entry(kind: str, title: str, label: str, body: list[Element | None]) -> Element:
    parts = tag("b", kind), " ", tag("code", title), " ", tag("small", label)
    return tag("details", tag("summary", *parts), *body, data_kind=kind)


def _evidence(fault: Result) -> Element:
    facts = {
        "What": fault.detail or "The results file holds no detail.",
        "Cause": fault.cause,
        "Pass": fault.guilty_pass,
        "Again": fault.command,
        "Reproducer": fault.reproducer,
    }
    listing = tag("dl", class_="evidence")
    for name, text in facts.items():
        if text:
            style = "command" if name == "Again" else None
            listing.extend([tag("dt", name), tag("dd", text, class_=style)])
    return listing


def _pictures(fault: Result) -> Element | None:
    if not (fault.before or fault.after):
        return None
    old, new = compared_boxes(fault.before, fault.after)
    figures = _figure("before", fault.before, old), _figure("after", fault.after, new)
    return tag("div", *figures, class_="graphs")


def _figure(side: str, diagram: Diagram | None, boxes: list[Box]) -> Element:
    if diagram is None:
        return tag("figure", tag("figcaption", f"{side}: no model"), class_=side)
    omitted = diagram["omitted"]
    caption = f"{side} ({counted(omitted, 'more node')} not drawn)" if omitted else side
    return tag("figure", tag("figcaption", caption), picture(boxes), class_=side)
