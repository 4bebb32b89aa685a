"""Operators that take any number of inputs."""

from collections.abc import Callable

from onnx_conformance.rewrite import Graph, Node, Refused, Tensor

# Without a limit, a long chain would copy its list of inputs at every link.
_MOST_INPUTS = 128


def nested_inputs(
    graph: Graph, outer: Node, can_join: Callable[[Node], bool] = lambda _: True
) -> list[Tensor] | None:
    """The inputs, with those of a node of the same operator in the place of its result."""
    nested = [graph.producer(tensor, outer.op) for tensor in outer.inputs]
    if not any(nested):
        return None
    inputs = []
    for tensor, inner in zip(outer.inputs, nested, strict=True):
        joins = inner is not None and not graph.is_shared(tensor) and can_join(inner)
        inputs += inner.inputs if inner is not None and joins else [tensor]
    if inputs == list(outer.inputs):
        raise Refused("the inner node is needed elsewhere, or works along another axis")
    if len(inputs) > _MOST_INPUTS:
        raise Refused(f"the node would have more than {_MOST_INPUTS} inputs")
    return inputs
