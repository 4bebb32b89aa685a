"""g(f(x)) = Reshape(x, shape of the result), and nothing where that is the shape of x.

f and g keep the elements and their order: Reshape, Flatten, Squeeze, Unsqueeze, inference Dropout.
"""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, Refused, Tensor, transform

from .._shared.reshaping import emit_reshape

KEEP_ELEMENTS = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Dropout")


@transform(root=KEEP_ELEMENTS, presets=["simplify"])
def fuse_reshapes(graph: Graph, second: Node) -> Outcome:
    first = graph.producer(second.inputs[0], *KEEP_ELEMENTS)
    if first is None or first.outputs[0] is not second.inputs[0]:
        return NO_MATCH
    if any(graph.argument(node, "training_mode") for node in (first, second)):
        return Refused("in training, Dropout changes the elements")
    if second.output(1) is not None:
        return Refused("the Dropout's mask is needed")

    graph.assume_defaults(first, second)
    x, result = first.inputs[0], second.outputs[0]
    if second.op == "Dropout":
        return graph.forward(result, second.inputs[0])
    if x.shape is not None and x.shape == result.shape:
        return graph.forward(result, x)
    if first.op == "Dropout" or _ignores_the_shape_of_its_input(graph, second):
        return graph.rewire(second, 0, x)
    return graph.forward(result, _reshaped_like(graph, x, second))


def _ignores_the_shape_of_its_input(graph: Graph, node: Node) -> bool:
    if node.op != "Reshape":
        return False
    if graph.argument(node, "allowzero"):
        return True
    # A size that is known only at run time may be 0, which copies a dimension.
    target = graph.sizes(node.inputs[1])
    return target is not None and all(isinstance(size, int) and size != 0 for size in target)


def _reshaped_like(graph: Graph, x: Tensor, node: Node) -> Tensor:
    shape, target = graph.shape(node.outputs[0]), graph.argument(node, "shape", ())
    # Without allowzero, the node's own -1 already fails if another dimension is 0.
    fails = -1 in target and not graph.argument(node, "allowzero")
    beside = [dim for dim, size in zip(shape, target, strict=False) if size != -1]
    return emit_reshape(graph, x, shape, never_empty=beside if fails else ())
