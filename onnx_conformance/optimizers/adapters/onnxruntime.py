from __future__ import annotations

import os
import re
import tempfile
from pathlib import Path

import onnx
import onnxruntime

LEVEL = ""


def saved_by_a_session(model: onnx.ModelProto, disabled: list[str], log: int) -> onnx.ModelProto:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, LEVEL)
    options.intra_op_num_threads = 1
    options.log_severity_level = log
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder, "optimized.onnx"))
        onnxruntime.InferenceSession(
            model.SerializeToString(),
            options,
            ["CPUExecutionProvider"],
            disabled_optimizers=disabled,
        )
        return onnx.load(options.optimized_model_filepath)


def optimize(model: onnx.ModelProto) -> onnx.ModelProto:
    return saved_by_a_session(model, [], log=3)


# Passes alone
# The log names rewrite rules only by their group.
RULES = {
    "Level1_RuleBasedTransformer": """
        EliminateIdentity EliminateSlice UnsqueezeElimination EliminateDropout ExpandElimination
        CastElimination PreShapeNodeElimination NoopElimination DivMulFusion FuseReluClip
        GemmSumFusion GemmTransposeFusion NotWhereFusion ConvAddFusion ConvMulFusion ConvBNFusion
        Pad_Fusion MatMul_BatchNormalization_Fusion LabelEncoderFusion""",
    "Level2_RuleBasedTransformer": "ClipQuantRewrite ReluQuantRewrite GemmTransposeFusion",
}


def logged(model: onnx.ModelProto, modified: str) -> list[str]:
    with tempfile.TemporaryFile() as log:
        terminal = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            saved_by_a_session(model, [], log=1)
        finally:
            os.dup2(terminal, 2)
            os.close(terminal)
        log.seek(0)
        text = log.read().decode(errors="replace").replace("\0", "")  # It is UTF-16 on Windows.
    return re.findall(rf"GraphTransformer (\w+) modified: {modified}", text)


def rules_in(groups: list[str]) -> list[str]:
    return list(dict.fromkeys(rule for it in groups for rule in RULES.get(it, it).split()))


NAMES: list[str] = []


def pass_names() -> list[str]:
    if not NAMES:
        text = '<ir_version: 7, opset_import: ["": 13]> g (bool x) => (bool y) { y = Not(x) }'
        NAMES.extend(rules_in(logged(onnx.parser.parse_model(text), "")))
    return NAMES


def run_passes(model: onnx.ModelProto, passes: list[str]) -> onnx.ModelProto:
    return saved_by_a_session(model, [it for it in pass_names() if it not in passes], log=3)


def watch(model: onnx.ModelProto) -> tuple[list[str], list[str]]:
    fired = logged(model, "1")
    return [it for it in fired if it not in RULES], rules_in([it for it in RULES if it in fired])
