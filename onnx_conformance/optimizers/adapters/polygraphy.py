from __future__ import annotations

import onnx

# Where one of these is missing, polygraphy would only warn and fold nothing.
import onnx_graphsurgeon  # noqa: F401
import onnxruntime  # noqa: F401
from polygraphy.backend.onnx import fold_constants


def optimize(model: onnx.ModelProto) -> object:
    return fold_constants(model)


# Passes alone
def pass_names() -> list[str]:
    return ["fold_constants", "fold_shapes"]


def run_passes(model: onnx.ModelProto, passes: list[str]) -> object:
    """Shapes are folded only together with constants."""
    return fold_constants(model, fold_shapes="fold_shapes" in passes) if passes else model
