"""Baselines, and the rules that turn a result into a pass or a failure."""

from onnx_conformance.gate.baseline import Baseline, Header, locked
from onnx_conformance.gate.changes import RunDiff
from onnx_conformance.gate.decision import Ruling, decide

__all__ = ["Baseline", "Header", "Ruling", "RunDiff", "decide", "locked"]
