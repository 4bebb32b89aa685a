"""Where onnx's shape inference says too little."""

from collections import Counter
from math import prod

from onnx_conformance.rewrite.ir import Dim, Node, Shape
from onnx_conformance.rewrite.shapes.sizes import UNKNOWN, sizes_of


def shape_from_sizes(node: Node) -> Shape | None:
    """The shape of the node's first output, where its inputs spell it out in symbols."""
    if node.op == "ConstantOfShape":
        return sizes_of(node.inputs[0])
    if node.op == "Reshape":
        target = sizes_of(node.inputs[1])
        return target and _reshaped(node.inputs[0].shape, target, node.attrs.get("allowzero", 0))
    if node.op == "Expand":
        return _expanded(node.inputs[0].shape, sizes_of(node.inputs[1]))
    return _einsum_result(node) if node.op == "Einsum" else None


def _reshaped(source: Shape | None, target: Shape, allowzero: int) -> Shape:
    def size(axis: int, wanted: Dim) -> Dim:
        if allowzero or (isinstance(wanted, int) and wanted != 0):
            return wanted
        if source is None:
            return UNKNOWN
        # A symbol may be 0, and then it copies the input's size.
        copied = source[axis] if axis < len(source) else wanted
        return copied if wanted in (0, copied) else UNKNOWN

    shape = tuple(size(axis, wanted) for axis, wanted in enumerate(target))
    given = tuple(dim for dim in shape if dim != -1)
    # A -1 beside a size of 0 fails, but under allowzero onnxruntime makes a size up.
    may_be_made_up = allowzero and any(isinstance(dim, str) for dim in given)
    rest = UNKNOWN if may_be_made_up else _quotient(source, given)
    return tuple(rest if dim == -1 else dim for dim in shape)


def _quotient(whole: Shape | None, part: Shape) -> Dim:
    if whole is None:
        return UNKNOWN
    total, taken = (prod(dim for dim in it if isinstance(dim, int)) for it in (whole, part))
    symbols, used = (Counter(dim for dim in it if isinstance(dim, str)) for it in (whole, part))
    if taken <= 0 or total % taken or used - symbols:
        return UNKNOWN
    match list((symbols - used).elements()):
        case []:
            return total // taken
        case [symbol] if total == taken:
            return symbol
    return UNKNOWN


def _expanded(source: Shape | None, target: Shape | None) -> Shape | None:
    if source is None or target is None:
        return None
    rank = max(len(source), len(target))
    return tuple(map(_broadcast, *((1,) * (rank - len(it)) + it for it in (source, target))))


def _einsum_result(node: Node) -> Shape | None:
    """Each label broadcasts, which onnx leaves out. Only the explicit form is read."""
    terms, arrow, result = node.attrs["equation"].replace(" ", "").partition("->")
    if not arrow or "." in terms:
        return None
    sizes: dict[str, Dim] = {}
    for labels, tensor in zip(terms.split(","), node.inputs, strict=False):
        for label, size in zip(labels, tensor.shape or (UNKNOWN,) * len(labels), strict=False):
            sizes[label] = _broadcast(sizes.get(label, 1), size)
    return tuple(sizes.get(label, UNKNOWN) for label in result)


def _broadcast(a: Dim, b: Dim) -> Dim:
    if a == 1 or b in (1, a):
        return b if a == 1 else a
    return next((dim for dim in (a, b) if isinstance(dim, int)), UNKNOWN)
