"""Results, baselines, and the rules that turn the two into a pass or a failure."""

from onnx_conformance.gate.baseline import Baseline
from onnx_conformance.gate.decision import Decision, decide
from onnx_conformance.gate.results import Result, Run, read_results, write_results
from onnx_conformance.gate.sketch import Sketch, sketch_graph
from onnx_conformance.gate.summary import failure_message, summary_table

__all__ = [
    "Baseline",
    "Decision",
    "Result",
    "Run",
    "Sketch",
    "decide",
    "failure_message",
    "read_results",
    "sketch_graph",
    "summary_table",
    "write_results",
]
