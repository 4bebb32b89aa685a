"""One self-contained HTML page. It reads without JavaScript, which only the filters need."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from onnx_conformance.oracle.verdict import FAULTS
from onnx_conformance.reports import layout
from onnx_conformance.reports.boxes import compared_boxes
from onnx_conformance.reports.columns import Column, applied_share, counted, transforms_of
from onnx_conformance.results.terminal import printable

_TEMPLATES = Environment(
    loader=PackageLoader("onnx_conformance.reports"),
    autoescape=True,
    # A macro's markup is a subclass of str, and holds only text that has been through here.
    finalize=lambda value: printable(value) if type(value) is str else value,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(counted=counted, applied_share=applied_share)
_TEMPLATES.globals.update(FAULTS=FAULTS, compared_boxes=compared_boxes, layout=layout)


def html_report(columns: Sequence[Column]) -> str:
    page = _TEMPLATES.get_template("page.html")
    return page.render(columns=columns, transforms=transforms_of(columns))
