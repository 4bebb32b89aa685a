"""A call of a local function = its body, with the call's inputs and attributes filled in."""

from collections import Counter
from collections.abc import Iterable, Mapping

from onnx import AttributeProto, FunctionProto, NodeProto

from onnx_conformance.protos.schemas import find_schema
from onnx_conformance.protos.walk import all_nodes
from onnx_conformance.rewrite import ANY, NO_MATCH, Graph, Node, Outcome, Refused, Tensor, transform

from ._forwarding import forward_outputs, require_forwardable

Key = tuple[str, str, str]
"""A function's domain, name and overload."""


@transform(root=ANY)
def inline_functions(graph: Graph, call: Node) -> Outcome:
    if __name__ not in graph.memo:
        graph.memo[__name__] = _Library(graph)
    library: _Library = graph.memo[__name__]
    function = library.functions.get(_callee(call.proto))
    if function is None:
        return NO_MATCH
    if call.bodies:
        return Refused("the call passes a graph")
    if _changes_meaning(graph, function):
        return Refused("an operator of the function differs in the model's opset")

    given = {it.name: it for it in (*function.attribute_proto, *call.proto.attribute)}
    left_out = dict.fromkeys(function.input, Tensor("", call.scope))
    inputs = left_out | dict(zip(function.input, call.inputs, strict=False))
    tensors = graph.splice(_body_with(function, given), inputs)
    results = [tensors[name] for name in function.output]
    for result in results:
        graph.release(result)
    require_forwardable(graph, call, results)
    for entry in function.opset_import:
        graph.added_opsets.setdefault(entry.domain, entry.version)
    library.note_inlined(function, call)
    return forward_outputs(graph, call, results)


class _Library:
    """The model's functions. Each goes with its last call."""

    def __init__(self, graph: Graph) -> None:
        self._listed = graph.functions
        self.functions = {(it.domain, it.name, it.overload): it for it in graph.functions}
        nodes = [node.proto for scope in graph.main.with_nested() for node in scope.ordered()]
        nodes += [node for function in graph.functions for node in all_nodes(function)]
        self._calls = Counter(map(_callee, nodes))

    def note_inlined(self, function: FunctionProto, call: Node) -> None:
        key = _callee(call.proto)
        self._calls[key] -= 1
        if self._calls[key]:
            self._calls.update(map(_callee, all_nodes(function)))
        else:
            self._listed.remove(function)


def _callee(node: NodeProto) -> Key:
    return node.domain, node.op_type, node.overload


def _changes_meaning(graph: Graph, function: FunctionProto) -> bool:
    own = {it.domain: it.version for it in function.opset_import}
    imported = {it.domain: it.version for it in graph.model.opset_import}
    outer = own | graph.added_opsets | imported | {"": graph.opset}

    def form(node: NodeProto, opsets: Mapping[str, int]) -> int:
        version = opsets.get(node.domain, 0)
        schema = find_schema(node.op_type, version, node.domain)
        return version if schema is None else schema.since_version

    return any(form(node, own) != form(node, outer) for node in all_nodes(function))


def _body_with(function: FunctionProto, given: Mapping[str, AttributeProto]) -> Iterable[NodeProto]:
    """A reference to an attribute that has no value leaves the operator's own default."""
    body = FunctionProto(node=function.node)
    for node in list(all_nodes(body)):
        for reference in [it for it in node.attribute if it.ref_attr_name]:
            name, value = reference.name, given.get(reference.ref_attr_name)
            if value is None:
                node.attribute.remove(reference)
            else:
                reference.CopyFrom(value)
                reference.name = name
    return list(body.node)
