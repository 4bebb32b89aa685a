"""All that it takes to write cases and strategies, for our transforms or for your own."""

from onnx_conformance.cases.case import Case, ModelSource, from_test_case
from onnx_conformance.cases.choices import Rejected
from onnx_conformance.cases.expectations import (
    Expectation,
    at_least,
    at_most,
    exactly,
    holds,
    none_of,
)
from onnx_conformance.cases.patterns import Pattern, pattern
from onnx_conformance.cases.sketch import (
    FLOAT32,
    FLOATS,
    INTEGERS,
    NUMBERS,
    Sketch,
    Value,
)
from onnx_conformance.cases.text import model
from onnx_conformance.cases.weights import Weights, variances, weights
from onnx_conformance.protos.adapters import Adapters
from onnx_conformance.registry.options import Options

__all__ = [
    "FLOAT32",
    "FLOATS",
    "INTEGERS",
    "NUMBERS",
    "Adapters",
    "Case",
    "Expectation",
    "ModelSource",
    "Options",
    "Pattern",
    "Rejected",
    "Sketch",
    "Value",
    "Weights",
    "at_least",
    "at_most",
    "exactly",
    "from_test_case",
    "holds",
    "model",
    "none_of",
    "pattern",
    "variances",
    "weights",
]
