"""Feeds an output of one graph into an input of another."""

from copy import deepcopy
from functools import partial
from itertools import product
from math import prod
from random import Random

import numpy as np
from onnx import GraphProto, ModelProto, ValueInfoProto, helper, numpy_helper

from onnx_conformance.cases import Rejected
from onnx_conformance.cases.opsets import convert
from onnx_conformance.protos.declarations import dimensions, fed_inputs
from onnx_conformance.protos.editing import remove_named
from onnx_conformance.protos.names import Names, rename_tensors, tensor_names
from onnx_conformance.protos.walk import all_nodes, opset_of
from onnx_conformance.triage.changes import passes_checker
from onnx_conformance.triage.reductions import retyped

_JOINTS_TRIED = 3
_LARGEST_BRIDGE = 4096


def splice(first: ModelProto, second: ModelProto, random: Random) -> ModelProto | None:
    """The two touch where the second takes the first's result as it is, and else are bridged."""
    try:
        second = _apart_from(first, second)
    except Rejected:
        return None
    joints = list(product(first.graph.output, fed_inputs(second.graph)))
    joints = random.sample(joints, min(len(joints), _JOINTS_TRIED))
    names = Names(tensor_names(first.graph) | tensor_names(second.graph))
    for link in (_direct, partial(_bridge, names=names)):
        for result, fed in joints:
            if (between := link(result, fed)) is not None:
                model = _joined(first, between, second, result.name, fed.name)
                if passes_checker(model):
                    return model
    return None


def _apart_from(first: ModelProto, second: ModelProto) -> ModelProto:
    """The second at the first's opset, and under names of its own."""
    opset = opset_of(first)
    second = deepcopy(second) if opset_of(second) == opset else convert(second, opset)
    own = sorted(tensor_names(second.graph))
    names = Names([*tensor_names(first.graph), *own])
    rename_tensors(second.graph, {name: names.fresh(name) for name in own})
    node_names = Names(node.name for node in all_nodes(first.graph))
    for node in all_nodes(second.graph):
        node.name = node.name and node_names.fresh(node.name)
    return second


def _direct(result: ValueInfoProto, fed: ValueInfoProto) -> GraphProto | None:
    is_alike = result.type.tensor_type.elem_type == fed.type.tensor_type.elem_type
    return GraphProto() if is_alike else None


def _bridge(result: ValueInfoProto, fed: ValueInfoProto, names: Names) -> GraphProto | None:
    """Repeats or drops elements until they fill the input's shape."""
    given, taken = _static_shape(result), _static_shape(fed)
    if given is None or taken is None:
        return None
    shape, flat, places, picked = map(names.fresh, ("shape", "flat", "places", "picked"))
    constants = {
        shape: np.array([-1]),
        places: np.arange(prod(taken)).reshape(taken) % prod(given),
    }
    return GraphProto(
        node=[
            helper.make_node("Reshape", [result.name, shape], [flat]),
            helper.make_node("Gather", [flat, places], [picked]),
            helper.make_node("Cast", [picked], [fed.name], to=fed.type.tensor_type.elem_type),
        ],
        initializer=[
            numpy_helper.from_array(np.asarray(it), name) for name, it in constants.items()
        ],
    )


def _static_shape(value: ValueInfoProto) -> list[int] | None:
    dims = dimensions(value.type) if value.type.HasField("tensor_type") else None
    sizes = [size for size in dims or () if isinstance(size, int)]
    return sizes if sizes == dims and 0 < prod(sizes) <= _LARGEST_BRIDGE else None


def _joined(
    first: ModelProto, between: GraphProto, second: ModelProto, result: str, fed: str
) -> ModelProto:
    model, rest = deepcopy(first), deepcopy(second.graph)
    remove_named(model.graph.output, [result])
    remove_named(rest.input, [fed])
    if not between.node:
        rename_tensors(rest, {fed: result})
    model.graph.MergeFrom(between)
    model.graph.MergeFrom(rest)
    model.functions.extend(it for it in second.functions if it not in first.functions)
    domains = {entry.domain for entry in first.opset_import}
    model.opset_import.extend(it for it in second.opset_import if it.domain not in domains)
    model.ir_version = max(first.ir_version, second.ir_version)
    return retyped(model)
