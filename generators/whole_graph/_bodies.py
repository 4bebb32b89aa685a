"""Subgraphs for strategies."""

from collections.abc import Sequence

from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper

from onnx_conformance.cases import Sketch, Value

UNARY = ("Neg", "Abs", "Sign")


def declared(name: str, like: Value) -> ValueInfoProto:
    """In a hunt the sizes may be symbolic, so only the rank is declared."""
    element = helper.np_dtype_to_tensor_dtype(like.dtype)
    return helper.make_tensor_value_info(name, element, [None] * like.rank)


def scalar(name: str, element: int = TensorProto.BOOL) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, element, [])


def steps(g: Sketch, start: str, x: Value, prefix: str) -> list[NodeProto]:
    """Nodes from `start` that keep the type of `x`. Sibling subgraphs may share the prefix."""
    nodes: list[NodeProto] = []
    for index in range(g.integer(1, 2)):
        op = g.pick((*UNARY, "Identity", "Add", "Sub"))
        operands = [start]
        if op in ("Add", "Sub"):
            operands.append(g.pick((g.weights((), x.dtype), x)).name)
        start = f"{prefix}_{index}"
        nodes.append(helper.make_node(op, operands, [start]))
    return nodes


def subgraph(
    nodes: Sequence[NodeProto],
    outputs: Sequence[ValueInfoProto],
    inputs: Sequence[ValueInfoProto] = (),
) -> GraphProto:
    return helper.make_graph(nodes, "body", inputs, outputs)


def if_node(g: Sketch, condition: Value, x: Value, count: int = 1) -> list[Value]:
    """An If whose branches capture `x` and return `count` tensors like it."""
    prefixes = [g.fresh_name("local") for _ in range(count)]

    def branch() -> GraphProto:
        chains = [steps(g, x.name, x, prefix) for prefix in prefixes]
        nodes = [node for chain in chains for node in chain]
        return subgraph(nodes, [declared(chain[-1].output[0], x) for chain in chains])

    outputs = [g.fresh_name() for _ in prefixes]
    node = helper.make_node(
        "If", [condition.name], outputs, then_branch=branch(), else_branch=branch()
    )
    g.discard(x)
    return g.add_node(node, [(x.dtype, x.shape)] * count)
