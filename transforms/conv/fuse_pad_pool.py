"""Pool(Pad(x, p), pads=q) = Pool(x, pads=p + q), for zeros before AveragePool or −∞ before MaxPool.

The AveragePool then counts its padding. Zeros never go into a MaxPool: they beat negative pixels.
"""

from math import inf

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, transform

from ._padding import joint_pads


@transform(root=("AveragePool", "MaxPool"), presets=["simplify"])
def fuse_pad_pool(graph: Graph, pool: Node) -> Outcome:
    pad = graph.producer(pool.inputs[0], "Pad")
    if pad is None:
        return NO_MATCH
    kernel, averages = graph.argument(pool, "kernel_shape"), pool.op == "AveragePool"
    pads = joint_pads(graph, pad, pool, len(kernel) + 2, fill=0 if averages else -inf)
    if any(amount >= taps for amount, taps in zip(pads, kernel * 2, strict=True)):
        return Refused("onnxruntime wants a pool's pads below its kernel")
    if 0 in (pad.inputs[0].shape or ())[2:]:
        return Refused("onnxruntime pools no empty map")
    if graph.argument(pool, "ceil_mode"):
        return Refused("ceil_mode drops a window that starts in the pool's own padding")
    if not averages and any(gap != 1 for gap in graph.argument(pool, "dilations", ())):
        return Refused("a dilated window may see nothing but padding, and then has no maximum")
    if pool.output(1) is not None:
        return Refused("the Indices count the padded pixels")
    has_own_pads = any(graph.argument(pool, "pads", ()))
    if averages and has_own_pads and not graph.argument(pool, "count_include_pad"):
        return Refused("the mean counts the Pad's zeros, and not its own")

    changes = {"pads": pads, "auto_pad": None, "count_include_pad": averages or None}
    return graph.replace(pool, pool.op, [pad.inputs[0]], **pool.attrs | changes)
