"""A Reshape's computed target becomes a constant, with 0 for a copied size and -1 for the rest."""

from onnx_conformance.rewrite import NO_MATCH, Dim, Graph, Node, Outcome, Refused, transform
from onnx_conformance.rewrite.shapes.sizes import UNKNOWN


@transform(root="Reshape", presets=["simplify"])
def fuse_concat_reshape(graph: Graph, reshape: Node) -> Outcome:
    x, computed = reshape.inputs
    # An input keeps its meaning for the caller, although the element count may imply its value.
    if computed.is_constant or not computed.inputs:
        return NO_MATCH
    graph.assume_defaults(reshape)
    wanted = graph.sizes(computed)
    if wanted is None:
        return Refused("the length of the target is unknown")
    if graph.argument(reshape, "allowzero") and 0 in wanted:
        return Refused("a 0 in the target is a size, and would become a copy")

    source = dict(enumerate(x.shape or ()))
    target = [_entry(size, source.get(axis)) for axis, size in enumerate(wanted)]
    if target.count(-1) > 1:
        return Refused("a Reshape can infer only one dimension")
    copies = [source.get(axis, UNKNOWN) for axis, size in enumerate(target) if size == 0]
    may_be_empty = not all(isinstance(size, int) and size > 0 for size in copies)
    fails_alike = -1 in wanted and not graph.argument(reshape, "allowzero")
    if may_be_empty and -1 in target and not fails_alike:
        return Refused("a Reshape cannot infer a dimension beside one that may be 0")
    return graph.replace(reshape, "Reshape", [x], shape=target)


def _entry(size: Dim, source: Dim | None) -> int:
    if isinstance(size, int):
        return size
    return 0 if size == source else -1
