import onnx

from onnx_conformance import rewrite


def optimize(model: onnx.ModelProto) -> onnx.ModelProto:
    return rewrite.apply(model)


# Passes alone
def pass_names() -> list[str]:
    return [name for stage in rewrite.plan(None, "simplify") for name in stage]


def run_passes(model: onnx.ModelProto, passes: list[str]) -> onnx.ModelProto:
    return rewrite.apply(model, passes)
