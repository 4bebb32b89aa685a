"""Reshape(x, shape of x) = x, however the shape is spelled."""

from onnx_conformance.rewrite import NO_MATCH, Graph, Node, Outcome, transform


@transform(root="Reshape", presets=["simplify"])
def eliminate_nop_reshape(graph: Graph, reshape: Node) -> Outcome:
    x, target = reshape.inputs[0], graph.sizes(reshape.inputs[1])
    if target is None or x.shape is None or len(target) != len(x.shape):
        return NO_MATCH
    # Where every other size stays, the one that is inferred does too.
    keep_any_size = (-1,) if graph.argument(reshape, "allowzero") else (-1, 0)
    if any(size not in (dim, *keep_any_size) for size, dim in zip(target, x.shape, strict=True)):
        return NO_MATCH
    return graph.forward(reshape.outputs[0], x)
