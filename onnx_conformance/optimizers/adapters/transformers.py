from __future__ import annotations

from contextlib import ExitStack
from typing import Any
from unittest import mock

import onnx
from onnxruntime.transformers import optimizer


def fused(model: onnx.ModelProto) -> object:
    """The Python fusions alone, with the numbers of heads read from the graph."""
    return optimizer.optimize_by_fusion(model, "bert").model


def optimize(model: onnx.ModelProto) -> object:
    return fused(model)


# Passes alone
# Most of its steps have no option, so those that are not chosen are replaced.
CLEAN_UPS = ["remove_identity_nodes", "remove_useless_cast_nodes", "remove_useless_reshape_nodes"]


def steps() -> dict[str, Any]:
    """The class that owns each step."""
    bert = optimizer.BertOnnxModel
    called = bert.optimize.__code__.co_names
    utils = bert.__init__.__globals__["FusionUtils"]
    return {
        name: utils if name in CLEAN_UPS else bert
        for name in (*called, "clean_graph")
        if name.startswith("fuse_") or name in (*CLEAN_UPS, "preprocess", "clean_graph")
    }


def pass_names() -> list[str]:
    return list(steps())


def run_passes(model: onnx.ModelProto, passes: list[str]) -> object:
    with ExitStack() as patches:
        for name, owner in steps().items():
            if name not in passes:
                patches.enter_context(mock.patch.object(owner, name, lambda *_, **__: None))
        return fused(model)
