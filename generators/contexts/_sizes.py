"""Finds the input dimensions that a model would accept at another size."""

from math import prod

import onnx
from onnx import ModelProto, ValueInfoProto

from onnx_conformance.protos.declarations import fed_inputs
from onnx_conformance.protos.walk import all_graphs

Place = tuple[int, int]
"""An input's position, and an axis."""

# onnx's inference does not hold these inputs' channels against the weights.
_FIXES_CHANNELS = (
    "BatchNormalization",
    "Conv",
    "ConvTranspose",
    "DequantizeLinear",
    "Einsum",
    "Gemm",
    "InstanceNormalization",
    "LayerNormalization",
    "QuantizeLinear",
    "RMSNormalization",
    "ScatterND",
)


def free_dimensions(model: ModelProto) -> list[list[Place]]:
    """Groups of dimensions that can change size together."""
    fed = {it.name for it in fed_inputs(model.graph)}
    sizes = {
        (position, axis): dim.dim_value
        for position, declared in enumerate(model.graph.input)
        if declared.name in fed
        for axis, dim in enumerate(declared.type.tensor_type.shape.dim)
        if dim.dim_value
    }
    probe = ModelProto()
    probe.CopyFrom(model)
    forget_sizes(probe)
    groups: list[list[Place]] = []
    left = list(sizes)
    while left:
        first = left[0]
        same_axis = [it for it in left if (it[1], sizes[it]) == (first[1], sizes[first])]
        same_size = [it for it in left if sizes[it] == sizes[first]]
        tries = [[first], same_axis, same_size]
        group = next((it for it in tries if _accepts(probe, it, 2 * sizes[first] + 1)), None)
        left = [place for place in left if place not in (group or [first])]
        groups += [group] if group else []
    return groups


def forget_sizes(model: ModelProto) -> None:
    for graph in all_graphs(model.graph):
        del graph.value_info[:]
        for output in graph.output:
            for dim in output.type.tensor_type.shape.dim:
                dim.Clear()


def _accepts(model: ModelProto, group: list[Place], size: int) -> bool:
    resized = ModelProto()
    resized.CopyFrom(model)
    for position, axis in group:
        resized.graph.input[position].type.tensor_type.shape.dim[axis].dim_value = size
    try:
        before, after = (
            onnx.shape_inference.infer_shapes(it, strict_mode=True, data_prop=True)
            for it in (model, resized)
        )
    except onnx.shape_inference.InferenceError:
        return False
    return _weights_still_fit(model, _shapes(before), _shapes(after))


def _weights_still_fit(
    model: ModelProto, before: dict[str, list[int]], after: dict[str, list[int]]
) -> bool:
    changed = {name for name, shape in after.items() if before.get(name) != shape}
    for graph in all_graphs(model.graph):
        for node in graph.node:
            if node.op_type == "Reshape" and {node.input[0], node.output[0]} <= set(after):
                if prod(after[node.input[0]]) != prod(after[node.output[0]]):
                    return False
            elif node.op_type in _FIXES_CHANNELS and changed & set(node.input):
                data = node.input[0]
                if changed & set(node.input[1:]) or before[data][1:2] != after[data][1:2]:
                    return False
    return True


def _shapes(model: ModelProto) -> dict[str, list[int]]:
    declared: list[ValueInfoProto] = [
        info for it in all_graphs(model.graph) for info in (*it.input, *it.value_info, *it.output)
    ]
    return {it.name: [dim.dim_value for dim in it.type.tensor_type.shape.dim] for it in declared}
