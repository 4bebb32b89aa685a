"""Where onnx's shape inference says too little, and where it says what runtimes do not do."""

from collections import Counter
from math import floor, prod

import numpy as np

from onnx_conformance.rewrite.ir import Dim, Node, Shape
from onnx_conformance.rewrite.shapes.sizes import UNKNOWN, sizes_of

_POOLS = ("AveragePool", "LpPool", "MaxPool")
_INT_MAXES = (2**31 - 1, 2**63 - 1)


def shape_from_sizes(node: Node) -> Shape | None:
    """The shape of the node's first output, where its inputs spell it out in symbols."""
    if node.op == "ConstantOfShape":
        return sizes_of(node.inputs[0])
    if node.op == "Reshape" and len(node.inputs) > 1:
        target = sizes_of(node.inputs[1])
        return target and _reshaped(node.inputs[0].shape, target, node.attrs.get("allowzero", 0))
    if node.op == "Expand":
        return _expanded(node.inputs[0].shape, sizes_of(node.inputs[1]))
    return None


def without_doubtful_sizes(node: Node, inferred: Shape) -> Shape:
    """Forget each inferred size that onnxruntime may compute otherwise."""
    doubtful = _doubtful_axes(node, inferred)
    return tuple(UNKNOWN if axis in doubtful else dim for axis, dim in enumerate(inferred))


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
    rest = _quotient(source, tuple(dim for dim in shape if dim != -1))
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
    def broadcast(a: Dim, b: Dim) -> Dim:
        if a == 1 or b in (1, a):
            return b if a == 1 else a
        return next((dim for dim in (a, b) if isinstance(dim, int)), UNKNOWN)

    if source is None or target is None:
        return None
    rank = max(len(source), len(target))
    return tuple(map(broadcast, *((1,) * (rank - len(it)) + it for it in (source, target))))


def _doubtful_axes(node: Node, inferred: Shape) -> range:
    if node.op in _POOLS or node.op == "ConvTranspose":
        is_doubtful, first = _has_doubtful_window(node, inferred), 2
    elif node.op in ("Resize", "Upsample"):
        is_doubtful, first = _rounds_either_way(node), 0
    elif node.op == "Range":
        is_doubtful, first = node.inputs[0].dtype not in (np.int16, np.int32, np.int64), 0
    else:
        is_doubtful, first = node.op == "Slice" and _runs_backwards_to_int_max(node), 0
    return range(first, len(inferred) if is_doubtful else 0)


def _has_doubtful_window(node: Node, inferred: Shape) -> bool:
    auto_pad = node.attrs.get("auto_pad", "NOTSET")
    is_same = auto_pad.startswith("SAME")
    if node.op == "ConvTranspose":
        strides, kernel = node.attrs.get("strides", ()), (node.inputs[1].shape or ())[2:]
        covers = all(isinstance(k, int) and k >= s for k, s in zip(kernel, strides, strict=False))
        return is_same and (not covers or any(node.attrs.get("output_padding", ())))
    if is_same and set(node.attrs.get("dilations", ())) - {1}:
        return True
    if not node.attrs.get("ceil_mode"):
        return False
    # Before opset 22, onnx also counts a last window that starts past the input.
    spatial = (node.inputs[0].shape or ())[2:]
    strides = node.attrs.get("strides", [1] * len(spatial))
    pads = node.attrs.get("pads", [0] * len(spatial))
    return is_same or any(
        isinstance(count, int) and isinstance(size, int) and (count - 1) * stride >= size + pad
        for count, size, stride, pad in zip(inferred[2:], spatial, strides, pads, strict=False)
    )


def _rounds_either_way(node: Node) -> bool:
    """Whether size · scale falls on different sides of an integer in float32 and in float64."""
    scales = node.input(1 if len(node.inputs) == 2 else 2)
    shape = node.inputs[0].shape
    if scales is None or not scales.is_constant or shape is None:
        return False
    sizes = [shape[axis] for axis in node.attrs.get("axes", range(len(shape)))]
    return any(
        isinstance(size, int) and floor(np.float32(size) * scale) != floor(size * float(scale))
        for size, scale in zip(sizes, scales.values.ravel(), strict=False)
    )


def _runs_backwards_to_int_max(node: Node) -> bool:
    """onnxruntime reads that end as "all the way", and the specification as "nothing"."""
    steps = node.input(4)
    if steps is None:
        return False
    pairs = zip(sizes_of(node.inputs[2]) or (), sizes_of(steps) or (), strict=False)
    return any(end in _INT_MAXES and isinstance(step, int) and step < 0 for end, step in pairs)
