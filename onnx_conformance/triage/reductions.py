"""The ways to make a model smaller. What they give may be invalid."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy

import numpy as np
from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, checker, helper, numpy_helper

from onnx_conformance.protos.annotations import without_annotations
from onnx_conformance.protos.declarations import dimensions, listed_initializers
from onnx_conformance.protos.editing import constant_tensor, remove_named
from onnx_conformance.protos.index import GraphIndex
from onnx_conformance.protos.inlining import inline_functions
from onnx_conformance.protos.schemas import FIRST_IR_WITH_UNLISTED_INITIALIZERS
from onnx_conformance.protos.walk import all_nodes, captured_names, subgraphs
from onnx_conformance.triage.cutting import Cutter, inferred, lists_its_weights, with_graph

_MOST_OPERANDS = 3  # Where's are the last that can stand in for a result.
_Body = GraphProto | FunctionProto


def without_nodes(model: ModelProto) -> Iterator[ModelProto]:
    """Leaves out each half of the main graph, then each quarter, and so on to each node."""
    cutter = Cutter(model)
    nodes = cutter.operators
    size = len(nodes)
    while size > 1:
        size = (size + 1) // 2
        for start in reversed(range(0, len(nodes), size)):
            yield cutter.part(nodes[:start] + nodes[start + size :])
    for node in nodes if len(nodes) > 1 else ():
        yield cutter.part(set(nodes) - {node}, exposing=True)


def without_nesting(model: ModelProto) -> Iterator[ModelProto]:
    if model.functions:
        with suppress(checker.ValidationError, RuntimeError):
            yield inline_functions(model)
    if any(any(subgraphs(node)) for node in model.graph.node):
        for index, node in enumerate(inferred(model).graph.node):
            yield from (_hoisted(model, index, body) for body in subgraphs(node))


def without_constant_nodes(model: ModelProto) -> Iterator[ModelProto]:
    """Each Constant gives way to an initializer, or else is all that is left."""
    cutter = Cutter(model)
    for index, node in enumerate(model.graph.node):
        if (tensor := constant_tensor(node)) is not None:
            stored = deepcopy(model)
            del stored.graph.node[index]
            stored.graph.initializer.append(tensor)
            stored.graph.initializer[-1].name = node.output[0]
            if lists_its_weights(model):
                listed = helper.make_tensor_value_info(
                    node.output[0], tensor.data_type, tensor.dims
                )
                stored.graph.input.append(listed)
            yield stored
        if node.op_type == "Constant" and cutter.operators:
            yield cutter.part([index])


def without_unused(model: ModelProto) -> Iterator[ModelProto]:
    """Leaves out an output, or what nothing reads or calls."""
    used = {*GraphIndex(model.graph).readers, *_results(model.graph)}
    called = {node.op_type for body in (model.graph, *model.functions) for node in all_nodes(body)}
    for index, function in enumerate(model.functions):
        if function.name not in called:
            smaller = deepcopy(model)
            del smaller.functions[index]
            yield smaller
    for field in ("input", "initializer", "output"):
        for index, item in enumerate(getattr(model.graph, field)):
            if len(model.graph.output) > 1 if field == "output" else item.name not in used:
                smaller = deepcopy(model)
                del getattr(smaller.graph, field)[index]
                yield smaller


def without_dead_nodes(model: ModelProto) -> Iterator[ModelProto]:
    """In subgraphs and functions; the main graph's go as its other nodes do."""
    for place, body in list(enumerate(_bodies(model)))[1:]:
        used = _results(body).union(*map(_reads, body.node))
        for index, node in enumerate(body.node):
            if used.isdisjoint(filter(None, node.output)):
                smaller = deepcopy(model)
                del _bodies(smaller)[place].node[index]
                yield smaller


def without_listed_initializers(model: ModelProto) -> Iterator[ModelProto]:
    if listed := listed_initializers(model.graph):
        plainer = deepcopy(model)
        remove_named(plainer.graph.input, listed)
        plainer.ir_version = max(model.ir_version, FIRST_IR_WITH_UNLISTED_INITIALIZERS)
        yield plainer


def with_constant_results(model: ModelProto) -> Iterator[ModelProto]:
    """Empties a subgraph that the fault does not need, such as the other branch."""
    for place, body in enumerate(_bodies(model)):
        for result in body.output if place and isinstance(body, GraphProto) else ():
            dims, element = dimensions(result.type), result.type.tensor_type.elem_type
            shape = [size for size in dims or () if isinstance(size, int)]
            for index, node in enumerate(body.node):
                if node.output == [result.name] and node.input and shape == dims and element:
                    ones = np.ones(shape, helper.tensor_dtype_to_np_dtype(element))
                    value = numpy_helper.from_array(ones)
                    constant = helper.make_node("Constant", [], node.output, value=value)
                    yield _replaced(model, place, index, constant)


def with_nodes_bypassed(model: ModelProto) -> Iterator[ModelProto]:
    """In any graph or function, a node gives way to one of its operands."""
    for place, body in enumerate(_bodies(model)):
        for index, node in reversed(list(enumerate(body.node))):
            if node.op_type == "Identity" and node.output[0] in _results(body):
                continue
            for source in dict.fromkeys(filter(None, node.input[:_MOST_OPERANDS])):
                identity = helper.make_node("Identity", [source], node.output[:1])
                yield retyped(_replaced(model, place, index, identity))


def without_attributes(model: ModelProto) -> Iterator[ModelProto]:
    for place, body in enumerate(_bodies(model)):
        for index, node in enumerate(body.node):
            for position in range(len(node.attribute)):
                plainer = deepcopy(model)
                del _bodies(plainer)[place].node[index].attribute[position]
                yield plainer


REDUCTIONS: tuple[Callable[[ModelProto], Iterator[ModelProto]], ...] = (
    without_nodes,
    lambda model: iter([without_annotations(model)]),
    without_nesting,
    without_constant_nodes,
    without_unused,
    without_dead_nodes,
    without_listed_initializers,
    with_constant_results,
    with_nodes_bypassed,
    without_attributes,
)


def _bodies(model: ModelProto) -> list[_Body]:
    """The main graph comes first."""
    roots: list[_Body] = [model.graph, *model.functions]
    return roots + [it for root in roots for node in all_nodes(root) for it in subgraphs(node)]


def _reads(node: NodeProto) -> set[str]:
    """For a function's nodes too, which have no index."""
    return {*node.input, *captured_names(node)}


def _results(body: _Body) -> set[str]:
    return {it if isinstance(it, str) else it.name for it in body.output}


def _hoisted(model: ModelProto, index: int, body: GraphProto) -> ModelProto:
    """A subgraph of the node at `index` as the main graph, with what it captures."""
    outer = model.graph
    graph = GraphProto(
        name=outer.name,
        node=[*outer.node[:index], *body.node],
        input=[*outer.input, *body.input],
        output=body.output,
        initializer=[*outer.initializer, *body.initializer],
        value_info=[*outer.value_info, *(body.value_info if outer.value_info else ())],
    )
    cutter = Cutter(with_graph(model, graph))
    return cutter.part(cutter.index.ancestors(_results(body)))


def _replaced(model: ModelProto, place: int, index: int, new: NodeProto) -> ModelProto:
    """A copy with another node. An Identity is spelled out only where a body returns it."""
    copy = deepcopy(model)
    body = _bodies(copy)[place]
    orphans = _reads(body.node[index])
    if new.op_type == "Identity" and new.output[0] not in _results(body):
        del body.node[index]
        for node in all_nodes(body):
            node.input[:] = [new.input[0] if it == new.output[0] else it for it in node.input]
    else:
        body.node[index].CopyFrom(new)
    used = _results(body)
    for position in reversed(range(len(body.node))):
        node = body.node[position]
        if used.isdisjoint(node.output) and orphans.intersection(node.output):
            orphans |= _reads(node)
            del body.node[position]
        else:
            used |= _reads(node)
    return copy


def retyped(model: ModelProto) -> ModelProto:
    """With the types that follow from the nodes, wherever onnx can tell them."""
    bare = deepcopy(model)
    del bare.graph.value_info[:]
    for output in bare.graph.output:
        output.ClearField("type")
    typed = inferred(bare)
    for output, declared in zip(typed.graph.output, model.graph.output, strict=True):
        if dimensions(output.type) is None:
            output.CopyFrom(declared)
    if not model.graph.value_info:
        del typed.graph.value_info[:]
    return typed
