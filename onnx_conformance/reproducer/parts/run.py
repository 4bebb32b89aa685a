from __future__ import annotations

import copy
from pathlib import Path
from typing import Any

import onnx


def graphs_in(body: Any) -> list[Any]:
    """The graph or function itself, and then its subgraphs."""
    inner = [it.g for node in body.node for it in node.attribute if it.HasField("g")]
    return [body, *(nested for graph in inner for nested in graphs_in(graph))]


def random_nodes(body: Any) -> list[onnx.NodeProto]:
    return [
        node
        for graph in graphs_in(body)
        for node in graph.node
        if node.op_type.startswith(("Random", "Bernoulli", "Multinomial"))
        or (node.op_type == "Dropout" and any(node.input[2:]))
    ]


def float16_names(graph: onnx.GraphProto) -> set[str]:
    values = (*graph.input, *graph.value_info, *graph.output)
    return {it.name for it in values if it.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16}


def as_specified(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy in which random operators have seeds, and each float16 result is rounded.

    onnxruntime would seed by position, and keep float32 between float16 nodes. Two Identity nodes
    in a row stop the latter.
    """
    typed = onnx.shape_inference.infer_shapes(model)
    has_float16 = any(map(float16_names, graphs_in(typed.graph)))
    if model.functions and (has_float16 or any(map(random_nodes, model.functions))):
        from onnx.inliner import inline_local_functions

        typed = onnx.shape_inference.infer_shapes(inline_local_functions(model))
    elif not has_float16:
        typed = copy.deepcopy(model)
    for number, node in enumerate(random_nodes(typed.graph), 1):
        if all(attribute.name != "seed" for attribute in node.attribute):
            seed = 7919 * number if node.op_type == "Dropout" else 7919.0 * number
            node.attribute.append(onnx.helper.make_attribute("seed", seed))
    for graph in reversed(graphs_in(typed.graph)):
        halves, nodes = float16_names(graph), []
        for node in map(copy.deepcopy, graph.node):
            nodes.append(node)
            for place, name in enumerate(node.output):
                if name in halves and node.op_type != "Constant":
                    node.output[place] = wide = f"{name} unrounded"
                    nodes.append(onnx.helper.make_node("Identity", [wide], [f"{name} rounded"]))
                    nodes.append(onnx.helper.make_node("Identity", [f"{name} rounded"], [name]))
        del graph.node[:]
        graph.node.extend(nodes)
    return typed


def start(model: onnx.ModelProto, rules: dict[str, Any], optimized: bool = False) -> Any:
    """With onnxruntime's optimizations off, unless they are what is being judged."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    session = rules["session"] if optimized else {}
    level, disabled = session.get("level", "ORT_DISABLE_ALL"), list(session.get("disabled", ()))
    onnxruntime.set_seed(0)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    for library in rules.get("custom_op_libraries", ()):
        options.register_custom_ops_library(str(Path(library).expanduser().absolute()))
    content, providers = model.SerializeToString(), ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(content, options, providers, disabled_optimizers=disabled)


def feed_for(model: onnx.ModelProto, feed: dict[str, Any]) -> dict[str, Any]:
    """The original's inputs, under the names and in the float types that this model takes."""
    constants = {tensor.name for tensor in model.graph.initializer}
    taken = [it for it in model.graph.input if it.name in feed or it.name not in constants]
    if any(value.name not in feed for value in taken if "optional_type" not in str(value.type)):
        feed = dict(zip([value.name for value in taken], feed.values()))  # noqa: B905
    fitted = {value.name: feed[value.name] for value in taken if value.name in feed}
    for value in taken:
        element = value.type.tensor_type.elem_type
        if element and value.name in feed and feed[value.name].dtype.kind == "f":
            dtype = onnx.helper.tensor_dtype_to_np_dtype(element)
            fitted[value.name] = feed[value.name].astype(dtype)
    return fitted


def run(model: onnx.ModelProto, feed: dict[str, Any], rules: dict[str, Any]) -> Any:
    return start(as_specified(model), rules).run(None, feed_for(model, feed))


def run_result(
    before: onnx.ModelProto, after: onnx.ModelProto, feed: dict[str, Any], rules: dict[str, Any]
) -> Any:
    if "session" in rules:  # The model that a session saves may compute otherwise than it does.
        return start(before, rules, optimized=True).run(None, feed)
    return run(after, feed, rules)
