from __future__ import annotations

import onnx
import onnxoptimizer


def pass_names() -> list[str]:
    return list(onnxoptimizer.get_fuse_and_elimination_passes())


def optimize(model: onnx.ModelProto, passes: list[str] | None = None) -> object:
    return onnxoptimizer.optimize(model, passes)
