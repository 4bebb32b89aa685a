"""AveragePool(x) = GlobalAveragePool(x), where its only window is the whole map."""

from onnx_conformance.rewrite import Graph, Node, Outcome, Refused

from .._shared.rounding import require_no_step_after
from ._lowering import lowering


@lowering(root="AveragePool")
def replace_avgpool_with_global(graph: Graph, pool: Node) -> Outcome:
    x = pool.inputs[0]
    if tuple(graph.argument(pool, "kernel_shape")) != graph.shape(x)[2:]:
        return Refused("the kernel is not known to be the size of the map")
    if any(graph.argument(pool, "pads", ())):
        return Refused("the window may take in padding")
    if any(dilation != 1 for dilation in graph.argument(pool, "dilations", ())):
        return Refused("the window has gaps")
    if any(size != 1 for size in graph.shape(pool.outputs[0])[2:]):
        return Refused("auto_pad makes room for more windows")
    require_no_step_after(graph, pool.outputs[0])

    return graph.replace(pool, "GlobalAveragePool", [x])
