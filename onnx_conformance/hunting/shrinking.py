"""Cuts a model down for as long as it keeps its fault."""

from collections.abc import Callable, Iterator
from copy import deepcopy

from onnx import GraphProto, ModelProto, NodeProto, ValueInfoProto

from onnx_conformance.cases.text import with_inferred_outputs
from onnx_conformance.walk import all_nodes, subgraphs

_TRIES = 200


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
