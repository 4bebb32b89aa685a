"""Initializers and Constants of one graph that agree in type, shape and every bit become one."""

from collections.abc import Hashable, Iterator

from onnx_conformance.rewrite import APPLIED, NO_MATCH, Graph, Outcome, Tensor, graph_transform

from ._twins import Twins, digest

_LEADING_ELEMENTS = 16


@graph_transform(presets=["simplify"], undoes_lowering=True)
def eliminate_duplicate_initializers(graph: Graph) -> Outcome:
    twins = Twins[Tensor](_outline, lambda it: digest(it.values))
    outcome: Outcome = NO_MATCH
    for tensor in list(_constants(graph)):
        if not tensor.is_constant or graph.is_output(tensor):
            continue
        twin = twins.earliest(tensor)
        if twin is not tensor:
            # It now serves other readers too, so it can no longer be overridden.
            graph.constant(twin)
            graph.forward(tensor, twin)
            outcome = APPLIED
    return outcome


def _constants(graph: Graph) -> Iterator[Tensor]:
    for scope in graph.main.with_nested():
        yield from scope.initializers
        yield from (node.outputs[0] for node in scope.ordered() if node.op == "Constant")


def _outline(tensor: Tensor) -> Hashable:
    return tensor.scope, tensor.dtype, tensor.shape, digest(tensor.values.flat[:_LEADING_ELEMENTS])
