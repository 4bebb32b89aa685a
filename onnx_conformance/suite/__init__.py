"""The parts of the pytest plugin."""

from onnx_conformance.suite.conformance import Conformance
from onnx_conformance.suite.parameters import CaseParameter, each_case

__all__ = ["CaseParameter", "Conformance", "each_case"]
