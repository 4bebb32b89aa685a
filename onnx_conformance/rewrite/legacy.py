"""Operators as they were before opset 7, with other broadcasting, attributes and defaults."""

from collections.abc import Iterable

from onnx_conformance.protos.schemas import find_schema
from onnx_conformance.rewrite.ir import Node

_FIRST_MODERN_OPSET = 7


def is_legacy(op: str, opset: int) -> bool:
    """Whether the operator has been defined anew by opset 7, from which the transforms know it."""
    if opset >= _FIRST_MODERN_OPSET:
        return False
    modern = find_schema(op, _FIRST_MODERN_OPSET)
    return modern is not None and modern.since_version > opset


def hide_legacy_forms(nodes: Iterable[Node], opset: int) -> None:
    """They pass through as the operators of another domain do."""
    for node in nodes:
        if is_legacy(node.op, opset):
            node.op = f"legacy::{node.op}"
        for body in node.bodies:
            hide_legacy_forms(body.nodes, opset)
