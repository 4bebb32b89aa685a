"""ScatterND(data, every index in order, updates) = updates, and with no index it is data."""

import numpy as np

from onnx_conformance.rewrite import NO_MATCH, Array, Graph, Node, Outcome, Refused, transform


@transform(root="ScatterND", presets=["simplify"])
def eliminate_nop_scatternd(graph: Graph, scatter: Node) -> Outcome:
    data, indices, updates = scatter.inputs
    if 0 in graph.shape(indices)[:-1]:
        return graph.forward(scatter.outputs[0], data)
    *grid, depth = graph.static_shape(indices)
    if tuple(grid) != graph.shape(data)[:depth]:
        return NO_MATCH
    if graph.argument(scatter, "reduction", "none") != "none":
        return Refused("it combines the updates with the data")
    if not _lists_the_grid(graph.values(indices), grid):
        return Refused("it does not write each update to that update's own place")
    return graph.forward(scatter.outputs[0], updates)


def _lists_the_grid(indices: Array, grid: list[int]) -> bool:
    return np.array_equal(indices % grid, np.moveaxis(np.indices(grid), 0, -1))
