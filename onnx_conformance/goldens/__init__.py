"""Models stored as readable ONNX text, and the comparison of a model with its stored text."""

from onnx_conformance.files.golden_text.document import parse, render
from onnx_conformance.files.golden_text.seeded import Seeded
from onnx_conformance.goldens.matching import difference
from onnx_conformance.goldens.store import GoldenStore

__all__ = ["GoldenStore", "Seeded", "difference", "parse", "render"]
