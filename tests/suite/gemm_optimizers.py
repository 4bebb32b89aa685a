"""A Gemm optimizer that shares no code with the reference, and copies of it that lack one guard."""

import os
from functools import partial
from itertools import count

import numpy as np
import onnx
from onnx import helper, numpy_helper

from onnx_conformance import Unsupported

FLAWS = [
    "first_alpha",
    "second_alpha",
    "first_beta",
    "second_beta",
    "first_trans_a",
    "second_trans_a",
    "trans_b",
    "second_reader",
    "graph_output",
    "captured_by_subgraph",
    "shared_weight",
    "epsilon",
    "training_mode",
    "matmul_rank",
    "bias_widens",
    "integers",
    "scale_axis",
    "divisor_order",
    "large_bias",
]


class Fuser:
    def __init__(self, model, flaw):
        self.model = onnx.shape_inference.infer_shapes(model)
        self.graph = self.model.graph
        self.flaw = flaw
        listed = {it.name for it in self.graph.input}  # A caller may override these.
        fixed = (it for it in self.graph.initializer if it.name not in listed)
        self.constants = {it.name: numpy_helper.to_array(it) for it in fixed}
        declared = (*self.graph.input, *self.graph.value_info, *self.graph.output)
        self.types = {it.name: it.type.tensor_type for it in declared}

    def run(self):
        rules = {
            ("Gemm", "Gemm"): self.gemm_gemm,
            ("Gemm", "BatchNormalization"): self.gemm_batchnorm,
            ("MatMul", "Add"): self.matmul_add,
            ("Gemm", "Mul"): self.gemm_scale,
            ("Gemm", "Div"): self.gemm_scale,
        }
        for first in self.graph.node:
            for second in self.graph.node:
                rule = rules.get((first.op_type, second.op_type))
                if rule and first.output[0] in second.input and self.is_private(first, second):
                    fused = rule(first, second)
                    if fused is not None:
                        second.CopyFrom(fused)
                        self.graph.node.remove(first)
                        return self.model
        return self.model

    def is_private(self, first, second):
        name = first.output[0]
        bodies = [it.g for node in self.graph.node for it in node.attribute]
        others = {
            "second_reader": sum(list(it.input).count(name) for it in self.graph.node) > 1,
            "graph_output": name in [it.name for it in self.graph.output],
            "captured_by_subgraph": any(name in node.input for it in bodies for node in it.node),
        }
        return not any(found and guard != self.flaw for guard, found in others.items())

    def attribute(self, node, name, default, flaw):
        given = {it.name: helper.get_attribute_value(it) for it in node.attribute}
        return default if self.flaw == flaw else given.get(name, default)

    def linear(self, gemm, place):
        if not all(self.is_float32_constant(name) for name in gemm.input[1:]):
            return None
        weight, bias = [*(self.constants[it].astype(np.float64) for it in gemm.input[1:]), 0.0][:2]
        if self.attribute(gemm, "transB", 0, "trans_b" if len(set(weight.shape)) == 1 else ""):
            weight = weight.T
        alpha = self.attribute(gemm, "alpha", 1.0, f"{place}_alpha")
        beta = self.attribute(gemm, "beta", 1.0, f"{place}_beta")
        return weight * alpha, bias * beta * np.ones(weight.shape[1])

    def is_float32_constant(self, name):
        return name in self.constants and self.constants[name].dtype == np.float32

    def gemm(self, first, second, weight, bias):
        names = [f"{second.output[0]}_fused_{role}" for role in ("weight", "bias")]
        if self.flaw == "shared_weight" and weight.shape == self.constants[first.input[1]].shape:
            names[0] = first.input[1]
            self.graph.initializer.remove(
                next(it for it in self.graph.initializer if it.name == names[0])
            )
        for name, values in zip(names, (weight, bias), strict=True):
            self.graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), name))
        trans_a = self.attribute(first, "transA", 0, "first_trans_a")
        return helper.make_node("Gemm", [first.input[0], *names], second.output[:1], transA=trans_a)

    def gemm_gemm(self, first, second):
        inner, outer = self.linear(first, "first"), self.linear(second, "second")
        if inner is None or outer is None or self.attribute(second, "transA", 0, "second_trans_a"):
            return None
        if inner[0].shape[1] != outer[0].shape[0]:
            return None
        if np.abs(inner[1]).max() > 1000 and self.flaw != "large_bias":
            return None
        return self.gemm(first, second, inner[0] @ outer[0], inner[1] @ outer[0] + outer[1])

    def gemm_batchnorm(self, gemm, norm):
        linear = self.linear(gemm, "first")
        if linear is None or not all(map(self.is_float32_constant, norm.input[1:])):
            return None
        if len(norm.output) > 1 and self.flaw != "training_mode":
            return None
        gain, offset, mean, variance = (self.constants[it].astype(float) for it in norm.input[1:])
        scale = gain / np.sqrt(variance + self.attribute(norm, "epsilon", 1e-5, "epsilon"))
        return self.gemm(gemm, norm, linear[0] * scale, (linear[1] - mean) * scale + offset)

    def gemm_scale(self, gemm, arithmetic):
        linear = self.linear(gemm, "first")
        name = next(it for it in arithmetic.input if it != gemm.output[0])
        if linear is None or not self.is_float32_constant(name):
            return None
        scale, columns = self.constants[name].astype(np.float64), linear[0].shape[1]
        is_row = scale.shape[-1:] == (columns,) or self.flaw == "scale_axis"
        if scale.size != columns or scale.ndim > 2 or not is_row or not scale.all():
            return None
        if arithmetic.op_type == "Div":
            if arithmetic.input[0] == name and self.flaw != "divisor_order":
                return None
            scale = 1 / scale
        return self.gemm(gemm, arithmetic, linear[0] * scale.ravel(), linear[1] * scale.ravel())

    def matmul_add(self, matmul, add):
        bias = next((it for it in add.input if it != matmul.output[0]), None)
        if bias not in self.constants:
            return None
        if self.constants[bias].dtype.kind != "f" and self.flaw != "integers":
            return None
        if any(len(self.shape(it)) != 2 for it in matmul.input) and self.flaw != "matmul_rank":
            return None
        pairs = zip(self.shape(bias)[::-1], self.shape(matmul.output[0])[::-1], strict=False)
        widens = len(self.shape(bias)) > 2 or any(size not in (1, dim) for size, dim in pairs)
        if widens and self.flaw != "bias_widens":
            return None
        return helper.make_node("Gemm", [*matmul.input, bias], add.output)

    def shape(self, name):
        if name in self.constants:
            return self.constants[name].shape
        return [dim.dim_value for dim in self.types[name].shape.dim] if name in self.types else []


def optimize(model, flaw=None):
    return Fuser(model, flaw).run()


_CALLS = count()


def from_environment(model):
    """One spec whose behaviour a test can change between runs, as a commit would."""
    flaw = os.environ.get("GEMM_FLAW")
    crashes = os.environ.get("GEMM_CRASHES", "0")  # Such as 110: in two calls of three.
    if crashes[next(_CALLS) % len(crashes)] == "1":
        raise IndexError
    if flaw == "declines":
        raise Unsupported("no Gemm today")
    return model if flaw == "does_nothing" else optimize(model, flaw)


def in_passes(model, passes=None):
    return optimize(model) if passes is None or "fuse" in passes else model


in_passes.passes = ["idle", "fuse"]


def fails_in_many_ways(model):
    attributes = {it.name for node in model.graph.node for it in node.attribute}
    if "alpha" in attributes:
        os.abort()
    while "beta" in attributes:
        print("still working " * 1000)
    if "transA" in attributes:
        return "a model"
    if "transB" in attributes:
        raise KeyError("transB")
    return model


globals().update({f"without_{flaw}": partial(optimize, flaw=flaw) for flaw in FLAWS})
