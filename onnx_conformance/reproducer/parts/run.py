from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import onnx


def random_nodes(body: Any) -> list[onnx.NodeProto]:
    found = []
    for node in body.node:
        trains = node.op_type == "Dropout" and any(node.input[2:])
        if trains or node.op_type.startswith(("Random", "Bernoulli", "Multinomial")):
            found.append(node)
        found += [inner for attribute in node.attribute for inner in random_nodes(attribute.g)]
    return found


def seeded(model: onnx.ModelProto) -> onnx.ModelProto:
    """By default, a seed depends on the node's position, which an optimizer may change."""
    if any(random_nodes(function) for function in model.functions):
        from onnx.inliner import inline_local_functions

        model = inline_local_functions(model)
    for number, node in enumerate(random_nodes(model.graph), 1):
        if all(attribute.name != "seed" for attribute in node.attribute):
            seed = 7919 * number if node.op_type == "Dropout" else 7919.0 * number
            node.attribute.append(onnx.helper.make_attribute("seed", seed))
    return model


def start(model: onnx.ModelProto) -> Any:
    import onnxruntime

    onnxruntime.set_seed(0)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(
        seeded(model).SerializeToString(), options, ["CPUExecutionProvider"]
    )


def run(model: onnx.ModelProto) -> dict[str, Any]:
    with np.load(Path(__file__).with_name("inputs.npz")) as stored:
        arrays = dict(stored)
    feed = {value.name: arrays[value.name] for value in model.graph.input if value.name in arrays}
    for value in model.graph.input:
        if "sequence_type" in str(value.type):
            feed[value.name] = [arrays[key] for key in arrays if key.startswith(f"{value.name}[")]
    session = start(model)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed)))  # noqa: B905
