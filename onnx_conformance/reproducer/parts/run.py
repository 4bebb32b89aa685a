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


def start(model: onnx.ModelProto, rules: dict[str, Any], optimized: bool = False) -> Any:
    """With onnxruntime's optimizations off, unless they are what is being judged."""
    import onnxruntime

    level, disabled = rules["session"] if optimized else ("ORT_DISABLE_ALL", [])
    onnxruntime.set_seed(0)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    for library in rules.get("custom_op_libraries", ()):
        options.register_custom_ops_library(library)
    content = seeded(model).SerializeToString()
    providers = ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(content, options, providers, disabled_optimizers=disabled)


def stored_inputs(model: onnx.ModelProto) -> dict[str, Any]:
    with np.load(Path(__file__).with_name("inputs.npz")) as stored:
        arrays = dict(stored)
    feed = {value.name: arrays[value.name] for value in model.graph.input if value.name in arrays}
    for value in model.graph.input:
        if "sequence_type" in str(value.type):
            feed[value.name] = [arrays[key] for key in arrays if key.startswith(f"{value.name}[")]
    return feed


def inputs_for(model: onnx.ModelProto, before: onnx.ModelProto) -> dict[str, Any]:
    """The original's inputs, under the names and in the float types that this model takes."""
    feed = stored_inputs(before)
    constants = {tensor.name for tensor in model.graph.initializer}
    taken = [it for it in model.graph.input if it.name in feed or it.name not in constants]
    if any(value.name not in feed for value in taken if "optional_type" not in str(value.type)):
        feed = dict(zip([value.name for value in taken], feed.values()))  # noqa: B905
    for value in taken:
        element = value.type.tensor_type.elem_type
        if element and value.name in feed and feed[value.name].dtype.kind == "f":
            dtype = onnx.helper.tensor_dtype_to_np_dtype(element)
            feed[value.name] = feed[value.name].astype(dtype)
    return {value.name: feed[value.name] for value in taken if value.name in feed}


def run_original(before: onnx.ModelProto, rules: dict[str, Any]) -> Any:
    return start(before, rules).run(None, inputs_for(before, before))


def run_result(before: onnx.ModelProto, after: onnx.ModelProto, rules: dict[str, Any]) -> Any:
    if "session" in rules:  # The model that a session saves may compute otherwise than it does.
        return start(before, rules, optimized=True).run(None, inputs_for(before, before))
    return start(after, rules).run(None, inputs_for(after, before))
