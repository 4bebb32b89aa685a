"""One case through an optimizer and the oracle: its row, its stored form and its wording."""

from onnx_conformance.results.diagram import Diagram, diagram_of
from onnx_conformance.results.result import Result, Run, read_results, write_results
from onnx_conformance.results.wording import failure_message, summary_table

__all__ = [
    "Diagram",
    "Result",
    "Run",
    "diagram_of",
    "failure_message",
    "read_results",
    "summary_table",
    "write_results",
]
