"""From faulty cases to causes: the pass at fault, the smallest model, and the grouping."""

from onnx_conformance.triage.diagnosis import Diagnosis, Triage

__all__ = ["Diagnosis", "Triage"]
