"""Makes a model of each side of a region."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import ModelProto, TypeProto, helper, numpy_helper

from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.operators import needs_shapes
from onnx_conformance.oracle.regions.cutting import Part, Region
from onnx_conformance.protos.names import Names, rename_tensors, tensor_names
from onnx_conformance.protos.walk import opset_of

_OPSET_FOR_IDENTITY = 14


def runners_of(region: Region, values: Mapping[str, Any]) -> list[Runner]:
    """`values` has an example of each input."""
    if region.is_whole:
        return [part.numbers.runner for part in region.parts]
    return runners_alone(region, values)


def runners_alone(region: Region, values: Mapping[str, Any]) -> list[Runner]:
    """They take inputs of any size."""
    declared = {it.name: it.type for graph in region.parts[0].flow.graphs for it in graph.input}
    is_ranked = any(needs_shapes(node) for _, node in region.nodes)
    types = {name: _type(values[name], is_ranked) or declared[name] for name in region.inputs}
    return [it.numbers.runner.with_model(_model(it, region.names, types)) for it in region.parts]


def _type(value: Any, is_ranked: bool) -> TypeProto | None:
    if isinstance(value, list) and value and (item := _type(value[0], False)):
        return helper.make_sequence_type_proto(item)
    if not isinstance(value, np.ndarray):
        return None
    element = helper.np_dtype_to_tensor_dtype(value.dtype)
    return helper.make_tensor_type_proto(element, [None] * value.ndim if is_ranked else None)


def _model(part: Part, inputs: Mapping[int, str], types: Mapping[str, TypeProto]) -> ModelProto:
    model: ModelProto = ModelProto.FromString(part.flow.dialect.header)
    graph, flow = model.graph, part.flow
    graph.name = "region"
    graph.node.extend(part.nodes)
    sparse = {it.values.name: it for inner in flow.graphs for it in inner.sparse_initializer}
    graph.sparse_initializer.extend(sparse[it] for it in part.constants if it in sparse)
    for name in (it for it in part.constants if it not in sparse):
        stored = flow.constants.get(name) or numpy_helper.from_array(np.asarray(flow.value(name)))
        graph.initializer.append(stored)
        graph.initializer[-1].name = name

    own = tensor_names(graph) - part.inputs.keys()
    unused = Names({*own, *types})
    names = {name: unused.fresh(name) for name in sorted(own & types.keys())}
    names |= {name: inputs[it] for name, it in part.inputs.items() if name != inputs[it]}
    if names:
        rename_tensors(graph, names)
    graph.input.extend(helper.make_value_info(name, kind) for name, kind in types.items())
    taken = {*types, *part.constants}
    for name in (names.get(it, it) for it in part.outputs):
        if name in taken:  # Each output needs a node of its own.
            graph.node.append(helper.make_node("Identity", [name], [name := unused.fresh(name)]))
        taken.add(graph.output.add(name=name).name)
    if not opset_of(model):
        model.opset_import.add(domain="", version=_OPSET_FOR_IDENTITY)
    return model
