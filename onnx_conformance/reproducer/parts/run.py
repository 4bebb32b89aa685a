from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import onnx


def start(model: onnx.ModelProto) -> Any:
    import onnxruntime

    onnxruntime.set_seed(0)
    random_operators = ("Random", "Bernoulli", "Multinomial")
    draws = [node for node in model.graph.node if node.op_type.startswith(random_operators)]
    for number, node in enumerate(draws, 1):  # By default, a seed depends on the node's position.
        if all(attribute.name != "seed" for attribute in node.attribute):
            node.attribute.append(onnx.helper.make_attribute("seed", 7919.0 * number))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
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
