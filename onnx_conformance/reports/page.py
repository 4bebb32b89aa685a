"""One self-contained HTML page. It reads without JavaScript, which only the filters need."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from onnx_conformance.oracle.verdict import FAULTS
from onnx_conformance.reports import layers, layout
from onnx_conformance.reports.boxes import compared_boxes
from onnx_conformance.reports.columns import (
    INCOMPLETE,
    Column,
    applied_share,
    leading_findings,
    transforms_of,
)
from onnx_conformance.results.findings import counted
from onnx_conformance.results.listing import listing
from onnx_conformance.results.terminal import printable
from onnx_conformance.results.wording import behind_lines

_TEMPLATES = Environment(
    loader=PackageLoader("onnx_conformance.reports"),
    autoescape=True,
    # A macro's markup is a subclass of str, and holds only text that has been through here.
    finalize=lambda value: printable(value) if type(value) is str else value,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    counted=counted, applied_share=applied_share, place_in=lambda name, names: names.index(name)
)
_TEMPLATES.globals.update(
    FAULTS=FAULTS,
    INCOMPLETE=INCOMPLETE,
    compared_boxes=compared_boxes,
    behind_lines=behind_lines,
    layout=layout,
    listing=listing,
    plotting=layers,
)


def html_report(columns: Sequence[Column]) -> str:
    page = _TEMPLATES.get_template("page.html")
    runs = [it for it in columns if not it.is_comparison]
    comparisons = [it for it in columns if it.is_comparison]
    return page.render(
        columns=runs,
        comparisons=comparisons,
        findings=leading_findings(runs),
        transforms=transforms_of(runs),
    )
