from __future__ import annotations

import onnx
import onnxslim.core


def steps() -> list[str]:
    """Early releases cannot skip a step."""
    settings = getattr(onnxslim.core, "OptimizationSettings", None)
    return settings.keys() if settings else []


def fusions() -> list[str]:
    return list(onnxslim.core.optimization.get_fusion_patterns()) if steps() else []


def pass_names() -> list[str]:
    return [step for step in steps() if step != "graph_fusion"] + fusions()


def optimize(model: onnx.ModelProto, passes: list[str] | None = None) -> object:
    if passes is None:
        return onnxslim.slim(model)
    return onnxslim.slim(
        model,
        skip_optimizations=[step for step in steps() if step not in [*passes, "graph_fusion"]],
        skip_fusion_patterns=[fusion for fusion in fusions() if fusion not in passes],
    )
