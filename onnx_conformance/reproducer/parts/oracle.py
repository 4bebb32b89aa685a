from __future__ import annotations

import sys
from typing import Any

import onnx


def check(before: onnx.ModelProto, after: onnx.ModelProto, rules: dict[str, Any]) -> None:
    """It takes onnx-conformance's own oracle to see this fault."""
    from onnx_conformance import compare
    from onnx_conformance.oracle.settings import InterfaceChange, OptimizedSession
    from onnx_conformance.protos.adapters import Adapters

    kinds = {"interface": InterfaceChange, "session": OptimizedSession, "adapt": Adapters}
    keywords = {name: kinds[name](**it) if name in kinds else it for name, it in rules.items()}
    verdict = compare(before, after, **keywords)
    if not verdict:
        sys.exit(f"{'FAULT' if verdict.is_fault else 'NOT CHECKED'}: {verdict.message}")
