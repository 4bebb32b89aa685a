"""Cuts a model down for as long as it keeps its fault."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from math import prod

import numpy as np
from onnx import (
    GraphProto,
    ModelProto,
    NodeProto,
    TensorProto,
    ValueInfoProto,
    helper,
    numpy_helper,
)

from onnx_conformance.cases.text import with_inferred_outputs
from onnx_conformance.protos.walk import all_nodes, subgraphs

_TRIES = 200
_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16)


def shrink(model: ModelProto, keeps_fault: Callable[[ModelProto], bool]) -> ModelProto:
    tried: set[bytes] = {model.SerializeToString()}
    while True:
        for smaller in _smaller_models(model):
            content = smaller.SerializeToString()
            if len(tried) > _TRIES:
                return model
            if content not in tried:
                tried.add(content)
                if keeps_fault(smaller):
                    model = smaller
                    break
        else:
            return model


def _smaller_models(model: ModelProto) -> Iterator[ModelProto]:
    """The biggest cuts first."""
    graph = model.graph
    typed = with_inferred_outputs(model).graph
    known = {it.name: it for it in (*typed.input, *typed.value_info, *typed.output)}
    outputs = list(graph.output)
    names = [it.name for it in outputs]
    computed = [it for node in graph.node if node.input for it in node.output if it in known]
    inner = [known[name] for name in computed if name not in names]

    for kept in (*inner, *outputs):
        yield _cut(model, [kept])
    for dropped in outputs if len(outputs) > 2 else ():
        yield _cut(model, [it for it in outputs if it is not dropped])
    for fed in reversed(inner):
        yield _cut(model, outputs, new_input=fed)
    for fed in filter(_is_static_float, reversed(inner)):
        yield _with_constant(_cut(model, outputs, new_input=fed), fed)
    if model.functions:
        without_functions = deepcopy(model)
        del without_functions.functions[:]
        yield without_functions
    for index, node in enumerate(graph.node):
        if len(outputs) > 1 and node.output[0] in names:
            earlier = [known[it] for it in node.input[:1] if it in computed and it not in names]
            yield _cut(model, [it for it in outputs if it.name != node.output[0]] + earlier)
        elif node.input and node.output[0] not in names and _same_type(known, node):
            yield _bypassed(model, index)
    for index, node in enumerate(graph.node):
        for position in range(len(node.attribute)):
            plainer = deepcopy(model)
            del plainer.graph.node[index].attribute[position]
            yield plainer


def _is_static_float(value: ValueInfoProto) -> bool:
    tensor = value.type.tensor_type
    is_static = tensor.HasField("shape") and all(it.dim_value > 0 for it in tensor.shape.dim)
    return is_static and tensor.elem_type in _FLOATS


def _with_constant(model: ModelProto, fed: ValueInfoProto) -> ModelProto:
    """For a fault in folding, which needs a constant there but seldom its values."""
    graph, tensor = model.graph, fed.type.tensor_type
    if fed in graph.input:
        shape = [it.dim_value for it in tensor.shape.dim]
        values = np.linspace(0.5, 2, prod(shape)).reshape(shape)
        dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        graph.input.remove(fed)
        graph.initializer.append(numpy_helper.from_array(values.astype(dtype), fed.name))
    return model


def _same_type(known: dict[str, ValueInfoProto], node: NodeProto) -> bool:
    source, result = known.get(node.input[0]), known.get(node.output[0])
    return source is not None and result is not None and source.type == result.type


def _bypassed(model: ModelProto, index: int) -> ModelProto:
    copy = deepcopy(model)
    skipped = model.graph.node[index]
    for node in all_nodes(copy.graph):
        node.input[:] = [skipped.input[0] if it == skipped.output[0] else it for it in node.input]
    return _cut(copy, list(copy.graph.output))


def _cut(
    model: ModelProto, outputs: list[ValueInfoProto], new_input: ValueInfoProto | None = None
) -> ModelProto:
    """Only what these outputs need, with `new_input` fed rather than computed."""
    graph = model.graph
    fed = [] if new_input is None else [new_input]
    fed_names = {it.name for it in fed}
    needed, nodes = {it.name for it in outputs}, []
    for node in reversed(graph.node):
        if needed.intersection(node.output) - fed_names:
            nodes.append(node)
            inner_nodes = (it for body in subgraphs(node) for it in all_nodes(body))
            needed.update(name for it in (node, *inner_nodes) for name in it.input if name)
    made = {name for node in nodes for name in node.output}
    described = made - {it.name for it in outputs}
    result = deepcopy(model)
    result.graph.CopyFrom(
        GraphProto(
            name=graph.name,
            node=reversed(nodes),
            input=[it for it in (*graph.input, *fed) if it.name in needed - made],
            output=outputs,
            initializer=[it for it in graph.initializer if it.name in needed],
            value_info=[it for it in graph.value_info if it.name in described],
        )
    )
    return result
