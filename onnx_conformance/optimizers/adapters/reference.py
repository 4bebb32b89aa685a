from __future__ import annotations

import onnx

from onnx_conformance import rewrite


def pass_names() -> list[str]:
    return [name for stage in rewrite.plan(None, "simplify") for name in stage]


def optimize(model: onnx.ModelProto, passes: list[str] | None = None) -> onnx.ModelProto:
    return rewrite.apply(model, passes)
