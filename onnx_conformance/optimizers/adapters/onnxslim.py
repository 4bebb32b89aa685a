from __future__ import annotations

import onnx
import onnxslim.core


def optimize(model: onnx.ModelProto) -> object:
    return onnxslim.slim(model)


# Passes alone
def steps() -> list[str]:
    settings = getattr(onnxslim.core, "OptimizationSettings", None)  # Early releases lack it.
    names = settings.keys() if settings else []
    return [name for name in names if name != "graph_fusion"]


def fusions() -> list[str]:
    return list(onnxslim.core.optimization.get_fusion_patterns()) if steps() else []


def pass_names() -> list[str]:
    folding = [name for name in steps() if name == "constant_folding"]
    in_order = [
        "shape_inference",
        *folding,
        *fusions(),
        *(it for it in steps() if it not in folding),
    ]
    return in_order if steps() else []


def run_passes(model: onnx.ModelProto, passes: list[str]) -> object:
    return onnxslim.slim(
        model,
        no_shape_infer="shape_inference" not in passes,
        skip_optimizations=[step for step in steps() if step not in passes],
        skip_fusion_patterns=[fusion for fusion in fusions() if fusion not in passes],
    )
