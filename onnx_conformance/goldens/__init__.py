"""Models stored as readable ONNX text, and the comparison of a model with its stored text."""

from onnx_conformance.goldens.matching import difference
from onnx_conformance.goldens.seeded import Seeded
from onnx_conformance.goldens.store import GoldenStore
from onnx_conformance.goldens.text import parse, render

__all__ = ["GoldenStore", "Seeded", "difference", "parse", "render"]
