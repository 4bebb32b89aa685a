"""The rewrite driver, and all that a reference transform imports."""

from onnx_conformance.protos.schemas import Array
from onnx_conformance.registry.options import Options
from onnx_conformance.rewrite.driver import TransformFailed, apply, run_stages
from onnx_conformance.rewrite.graph import Graph, Operand
from onnx_conformance.rewrite.ir import Dim, Node, Scope, Shape, Tensor
from onnx_conformance.rewrite.outcome import APPLIED, NO_MATCH, Outcome, Refused
from onnx_conformance.rewrite.presets import PRESETS, load_transform, plan
from onnx_conformance.rewrite.transform import ANY, Transform, graph_transform, transform

__all__ = [
    "ANY",
    "APPLIED",
    "NO_MATCH",
    "PRESETS",
    "Array",
    "Dim",
    "Graph",
    "Node",
    "Operand",
    "Options",
    "Outcome",
    "Refused",
    "Scope",
    "Shape",
    "Tensor",
    "Transform",
    "TransformFailed",
    "apply",
    "graph_transform",
    "load_transform",
    "plan",
    "run_stages",
    "transform",
]
