"""A runtime with one quirk for each of a few operators. It is onnxruntime otherwise."""

import os
import time
from functools import reduce

import numpy as np
import onnx
import onnxruntime

__version__ = "1.0"


def sound(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda feed: session.run(None, feed)


def rewrite(graph, passes):
    producers = {node.output[0]: node for node in graph.node}
    for node in graph.node:
        for attribute in node.attribute:
            rewrite(attribute.g, passes)
        before = producers.get(node.input[0]) if node.input else None
        if node.op_type == "Floor":
            node.op_type = "Ceil"
        elif node.op_type == "Neg" and before and before.op_type == "Neg" and "fuse" in passes:
            node.input[0] = before.input[0]
        elif node.op_type == "TopK":
            del node.attribute[:]
        elif node.op_type == "RandomNormalLike":
            node.attribute.add(name="seed", type=onnx.AttributeProto.FLOAT, f=5)


def load(model, passes=("idle", "fuse")):
    operators = {node.op_type for node in model.graph.node}
    is_dynamic = "dim_param" in str(model.graph.input)
    if "Asin" in operators:
        raise NotImplementedError("thrown from a wrapper:\n" * 100 + "no Asin")
    if "Tan" in operators or model.functions or ("Cos" in operators and is_dynamic):
        raise NotImplementedError("not today")
    if "Sinh" in operators:
        os._exit(3)
    if "Cosh" in operators:
        time.sleep(600)
    rewrite(model.graph, passes)
    session = sound(model)

    def run(feed):
        x = next(iter(feed.values()), None)
        if ("Atan" in operators or ("Sin" in operators and is_dynamic)) and len(x) == 1:
            raise ValueError("one row is too few")
        if "Asinh" in operators and len(x) == 1:
            os._exit(3)
        if "Round" in operators:  # x * (1 / x) is taken for 1, and a tie is rounded upwards.
            return [np.concatenate([np.ones_like(x), np.floor(feed["z"] + np.float32(0.5))])]
        if operators == {"CumSum"}:
            return [np.cumsum(x[-700:]) if len(x) > 700 else np.cumsum(x)]
        if operators == {"ReduceMean"}:
            return [np.round(x.mean(keepdims=True)).astype(x.dtype)]
        if operators == {"Sqrt", "Relu"}:
            return [np.sqrt(np.maximum(x, 0))]
        if operators == {"Abs"}:
            return [np.abs(x.astype("f4" if x.dtype.kind == "f" else "i4")).astype(x.dtype)]
        if operators == {"LRN"}:
            squares = np.pad(x.astype("f8") ** 2, [(0, 0), (1, 1), (0, 0), (0, 0)])
            sums = squares[:, :-2] + squares[:, 1:-1] + squares[:, 2:]
            return [(x / (1 + sums) ** 0.75).astype("f4")]
        if operators == {"Sign"}:
            return [np.sign(x) * (np.abs(x) >= np.finfo(x.dtype).tiny)]
        if operators == {"ReduceSum"}:
            total = reduce(lambda a, b: np.clip(a + int(b), -(2**31), 2**31 - 1), x, 0)
            return [np.array([total], "i4")]
        if operators == {"Identity"} and x.dtype == np.int32:
            return [np.clip(x.astype("f4"), -(2**31), 2**31 - 128).astype("i4")]
        if "Tanh" in operators:
            tanh = 1 - 2 / (np.exp(2 * x) + 1)
            return [np.log(tanh) if "Log" in operators else tanh]
        if {"Sub", "Sum"} <= operators <= {"Sub", "Sum", "Log"}:  # The two constants are merged.
            merged = np.float32(1 + 1e-9) - x
            return [np.log(merged) if "Log" in operators else merged]
        if operators == {"QuantizeLinear"}:
            return [np.rint(x).astype("i4").clip(0, 255).astype("u1")]
        if operators == {"Compress"}:
            return [x[[1, 1]]]
        if operators == {"GridSample"}:
            return [np.full((1, 1, 1, 1), 7, "f4")]
        if operators == {"Pow"}:
            return [1 - 2 * (x % 2)]
        if operators == {"DequantizeLinear"}:
            return [x.astype("f4")]
        if operators == {"Resize"}:
            return [x[np.arange(4) * 3 // 4]]
        if operators == {"Shrink"}:
            return [x - np.sign(x)]
        if operators == {"Celu"}:
            return [np.maximum(x, 0)]
        if operators == {"Sqrt"}:
            return [np.sqrt(np.abs(x))]
        if operators == {"DynamicQuantizeLinear"}:
            return [session(feed)[0] * x.any()]
        if operators == {"MaxPool"}:
            return [x[..., 1:]]
        if operators == {"Pad"}:
            return [np.pad(x, (0, 1), "wrap")[1:]]
        if operators == {"Sqrt", "Reciprocal"}:
            return [session(feed)[0].astype("f4").astype("f8")]
        if "LayerNormalization" in operators:  # In one pass, as the operator is defined.
            variance = (x * x).mean(-1, keepdims=True) - x.mean(-1, keepdims=True) ** 2
            normal = (x - x.mean(-1, keepdims=True)) / np.sqrt(variance + np.float32(1e-5))
            return [normal, *session(feed)[1:]]
        if operators == {"Cast"}:
            return session({"x": np.where(x < 0, np.nan, x)})
        if operators == {"MultiHeadAttention"}:
            mask = feed["m"] == 1
            return session(feed | {"m": mask.astype("i4")})[:1] if mask.any() else [x * 0]
        if operators == {"QLinearSoftmax"}:
            shares = np.exp(x * 0.05) / np.exp(x * 0.05).sum(-1, keepdims=True)
            return [np.rint(shares / 0.07).astype("u1")]
        if operators == {"InstanceNormalization"}:
            return [np.full_like(x, -0.7)]
        return session(feed)[: 1 if "Split" in operators else None]

    return run


load.passes = ["idle", "fuse"]
