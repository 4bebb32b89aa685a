from __future__ import annotations

import onnx
import onnxoptimizer


def optimize(model: onnx.ModelProto) -> object:
    return onnxoptimizer.optimize(model)


# Passes alone
def pass_names() -> list[str]:
    return list(onnxoptimizer.get_fuse_and_elimination_passes())


def run_passes(model: onnx.ModelProto, passes: list[str]) -> object:
    return onnxoptimizer.optimize(model, passes)
