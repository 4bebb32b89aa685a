from __future__ import annotations

import onnx
import onnxsim


def optimize(model: onnx.ModelProto) -> object:
    simplified, _ = onnxsim.simplify(model)
    return simplified


# Passes alone
def pass_names() -> list[str]:
    return ["constant_folding", *onnxsim.onnx_simplifier.C._list_optimizers()]


def run_passes(model: onnx.ModelProto, passes: list[str]) -> object:
    simplified, _ = onnxsim.simplify(
        model,
        skip_constant_folding="constant_folding" not in passes,
        skipped_optimizers=[name for name in pass_names()[1:] if name not in passes],
    )
    return simplified
