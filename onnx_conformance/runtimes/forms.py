"""The edits that a model gets on its way to a runtime, each only where it is needed."""

from collections import Counter
from collections.abc import Mapping
from copy import deepcopy
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from onnx_conformance.files.external import embed_all, tensor_array
from onnx_conformance.protos.declarations import dimensions, fed_inputs
from onnx_conformance.protos.editing import remove_named
from onnx_conformance.protos.inlining import inline_functions
from onnx_conformance.protos.schemas import TYPE_ATTRIBUTES
from onnx_conformance.protos.walk import all_graphs, all_nodes

_NOISE = ("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike")


class Form(NamedTuple):
    is_pinned: bool = False
    is_inlined: bool = False

    @property
    def edits(self) -> list[str]:
        return ["its sizes pinned"] * self.is_pinned + ["its functions inlined"] * self.is_inlined


def forms_of(model: ModelProto) -> list[Form]:
    """The model as it is comes first."""
    shapes = (dimensions(it.type) for it in fed_inputs(model.graph))
    is_dynamic = any(it is None or not all(isinstance(n, int) for n in it) for it in shapes)
    choices = (sorted({False, it}) for it in (is_dynamic, bool(model.functions)))
    return [Form(*it) for it in product(*choices)]


def in_form(model: ModelProto, form: Form, feed: Mapping[str, Any]) -> ModelProto:
    """A copy that holds its weights, and no default for an input that is fed."""
    model = inline_functions(model) if form.is_inlined else deepcopy(model)
    embed_all(model)
    remove_named(model.graph.initializer, feed)
    if form.is_pinned:
        # A symbol that stays would clash with the size that takes its place.
        for graph in all_graphs(model.graph):
            graph.ClearField("value_info")
            for value in (*graph.input, *graph.output):
                for dim in value.type.tensor_type.shape.dim:
                    if dim.dim_value <= 0:
                        dim.Clear()
        for value in model.graph.input:
            if isinstance(array := feed.get(value.name), np.ndarray):
                element = value.type.tensor_type.elem_type
                value.type.CopyFrom(helper.make_tensor_type_proto(element, array.shape))
    return model


def with_steady_noise(model: ModelProto) -> tuple[ModelProto, list[str]]:
    """No two runtimes draw alike, so each distribution is narrowed to one value that it may give.

    Gives those tensors too. Twins are left alone, since it would then be right to merge them.
    """
    if not any(it.op_type in _NOISE for it in all_nodes(model.graph)):
        return model, []
    model = deepcopy(model)
    nodes = [it for it in all_nodes(model.graph) if it.op_type in _NOISE]
    calls = Counter((it.op_type, *it.input) for it in nodes)
    nodes = [it for it in nodes if calls[it.op_type, *it.input] == 1]
    for node in nodes:
        given = {it.name: it.f for it in node.attribute}
        if "Normal" in node.op_type:
            narrow = {"mean": given.get("mean", 0) + given.get("scale", 1) / 2, "scale": 1e-30}
        else:
            low = np.float32(0.25 * given.get("low", 0) + 0.75 * given.get("high", 1))
            narrow = {"low": float(low), "high": float(np.nextafter(low, np.float32(np.inf)))}
        remove_named(node.attribute, narrow)
        node.attribute.extend(helper.make_attribute(*it) for it in narrow.items())
    return model, [it.output[0] for it in nodes]


def in_float32(model: ModelProto, element: int) -> ModelProto:
    """With float32 wherever it has this element type."""
    model = deepcopy(model)
    for graph in all_graphs(model.graph):
        attributes = [it for node in graph.node for it in node.attribute]
        for kind in (
            it.type.tensor_type for it in (*graph.input, *graph.output, *graph.value_info)
        ):
            if kind.elem_type == element:
                kind.elem_type = TensorProto.FLOAT
        for attribute in attributes:
            if attribute.name in TYPE_ATTRIBUTES and attribute.i == element:
                attribute.i = TensorProto.FLOAT
        for tensor in (*graph.initializer, *(it.t for it in attributes)):
            if tensor.data_type == element:
                narrow = tensor_array(tensor).astype(np.float32)
                tensor.CopyFrom(numpy_helper.from_array(narrow, tensor.name))
    return model
