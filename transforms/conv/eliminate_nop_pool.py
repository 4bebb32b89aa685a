"""MaxPool(x) = AveragePool(x) = x, where the kernel and the strides are 1 and nothing is padded."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, transform


@transform(root=("AveragePool", "MaxPool"), presets=["simplify"])
def eliminate_nop_pool(graph: Graph, pool: Node) -> Outcome:
    if any(taps != 1 for taps in graph.argument(pool, "kernel_shape")):
        return NO_MATCH
    if any(stride != 1 for stride in graph.argument(pool, "strides", ())):
        return Refused("it skips pixels")
    if any(graph.argument(pool, "pads", ())):
        return Refused("it adds pixels")
    if pool.output(1) is not None:
        return Refused("its Indices are needed")

    return graph.forward(pool.outputs[0], pool.inputs[0])
