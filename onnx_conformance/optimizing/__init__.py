"""Rewrites a model and verifies the result, leaving out each step that would break it."""

from onnx_conformance.optimizing.function import StepLeftOut, optimize

__all__ = ["StepLeftOut", "optimize"]
