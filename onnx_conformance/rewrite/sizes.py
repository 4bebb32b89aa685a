"""Follows the dimensions that Shape reads through the small integer tensors built from them."""

from onnx import TensorProto

from onnx_conformance.rewrite.ir import Dim, Node, Shape, Tensor

_LONGEST = 64
_KEEPS_ELEMENTS = ("Identity", "Squeeze", "Unsqueeze", "Reshape")


def sizes_of(tensor: Tensor) -> Shape | None:
    """The elements of an integer scalar or short vector: numbers, symbols, or "?" where unknown."""
    if tensor.dtype is None or tensor.dtype.kind != "i" or tensor.shape is None:
        return None
    length = tensor.shape[0] if len(tensor.shape) == 1 else 1
    if len(tensor.shape) > 1 or not isinstance(length, int) or length > _LONGEST:
        return None
    if tensor.is_constant:
        return tuple(tensor.values.ravel().tolist())
    return ("?",) * length if tensor.sizes is None else tensor.sizes


def computed_sizes(node: Node) -> Shape | None:
    """The elements of the node's first output."""
    if not node.inputs or sizes_of(node.outputs[0]) is None:
        return None
    if node.op == "Shape":
        shape = node.inputs[0].shape
        return shape and shape[node.attrs.get("start", 0) : node.attrs.get("end")]
    source = sizes_of(node.inputs[0])
    if source is None:
        return None
    if node.op in _KEEPS_ELEMENTS:
        return source
    if node.op == "Cast":
        return _cast(source, node.attrs["to"])
    others = [sizes_of(tensor) for tensor in node.inputs[1:]]
    if node.op == "Concat" and None not in others:
        return source + tuple(size for other in others for size in other or ())
    if node.op == "Gather":
        return _gather(source, others[0])
    if node.op == "Slice":
        return _slice(node, source)
    return None


def shape_from_sizes(node: Node) -> Shape | None:
    """The shape of the node's first output, where an input spells it out."""
    if node.op == "ConstantOfShape":
        return sizes_of(node.inputs[0])
    if node.op == "Reshape" and len(node.inputs) > 1:
        target = sizes_of(node.inputs[1])
        return target and tuple("?" if size in (0, -1) else size for size in target)
    return None


def _cast(source: Shape, to: int) -> Shape | None:
    fits_int32 = all(isinstance(size, str) or abs(size) < 2**31 for size in source)
    return source if to == TensorProto.INT64 or (to == TensorProto.INT32 and fits_int32) else None


def _gather(source: Shape, indices: Shape | None) -> Shape | None:
    def pick(index: Dim) -> Dim:
        in_range = isinstance(index, int) and -len(source) <= index < len(source)
        return source[int(index)] if in_range else "?"

    return indices and tuple(map(pick, indices))


def _slice(node: Node, source: Shape) -> Shape | None:
    if len(node.inputs) == 1:
        return source[node.attrs["starts"][0] : node.attrs["ends"][0]]
    steps = node.input(4)
    bounds = [*(sizes_of(node.inputs[1]) or ()), *(sizes_of(node.inputs[2]) or ())]
    if steps is not None and sizes_of(steps) != (1,):
        return None
    match bounds:
        case [int(start), int(end)]:
            return source[start:end]
    return None
