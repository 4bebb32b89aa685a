"""Follows the dimensions that Shape reads through the small integer tensors built from them."""

from onnx import TensorProto

from onnx_conformance.rewrite.ir import Dim, Node, Shape, Tensor

UNKNOWN = "?"
"""An integer of which nothing is known. Unlike a symbol, it does not equal itself."""
_LONGEST = 64
_INT32_LIMIT = 2**31
_KEEPS_ELEMENTS = ("Identity", "Squeeze", "Unsqueeze", "Reshape")
_ARITHMETIC = ("Add", "Sub", "Mul", "Div")


def sizes_of(tensor: Tensor) -> Shape | None:
    """The elements of an integer scalar or short vector: numbers, symbols, or "?" where unknown."""
    if tensor.dtype is None or tensor.dtype.kind != "i" or tensor.shape is None:
        return None
    length = tensor.shape[0] if len(tensor.shape) == 1 else 1
    if len(tensor.shape) > 1 or not isinstance(length, int) or length > _LONGEST:
        return None
    if tensor.is_constant and not tensor.is_input:
        return tuple(tensor.values.ravel().tolist())
    return (UNKNOWN,) * length if tensor.sizes is None else tensor.sizes


def computed_sizes(node: Node) -> Shape | None:
    """The elements of the node's first output."""
    if not node.inputs or sizes_of(node.outputs[0]) is None:
        return None
    if node.op == "Shape":
        shape = node.inputs[0].shape
        return shape and shape[node.attrs.get("start", 0) : node.attrs.get("end")]
    if node.op == "Size":
        shape = node.inputs[0].shape
        return None if shape is None else (product(shape),)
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
    if node.op in _ARITHMETIC and source and others[0]:
        return _arithmetic(node, source, others[0])
    return None


def product(dims: Shape) -> Dim:
    total: Dim = 1
    for dim in dims:
        total = _compute("Mul", total, dim)
    return total


def _cast(source: Shape, to: int) -> Shape | None:
    fits_int32 = all(isinstance(size, str) or abs(size) < _INT32_LIMIT for size in source)
    return source if to == TensorProto.INT64 or (to == TensorProto.INT32 and fits_int32) else None


def _gather(source: Shape, indices: Shape | None) -> Shape | None:
    def pick(index: Dim) -> Dim:
        in_range = isinstance(index, int) and -len(source) <= index < len(source)
        return source[int(index)] if in_range else UNKNOWN

    return indices and tuple(map(pick, indices))


def _slice(node: Node, source: Shape) -> Shape | None:
    if len(node.inputs) == 1:
        starts, ends = node.attrs["starts"], node.attrs["ends"]
        return source[starts[0] : ends[0]] if starts else None
    steps = node.input(4)
    bounds = (sizes_of(node.inputs[1]), sizes_of(node.inputs[2]))
    match (*bounds, (1,) if steps is None else sizes_of(steps)):
        case [[int(start)], [int(end)], [int(step)]] if step:
            # Going backwards from before the first element, Python gives nothing and ONNX that one.
            return source[max(start, -len(source)) : end : step]
    return None


def _arithmetic(node: Node, left: Shape, right: Shape) -> Shape | None:
    length = max(len(left), len(right))
    left, right = (it * length if len(it) == 1 else it for it in (left, right))
    dtype = node.outputs[0].dtype
    if len(left) != len(right) or dtype is None:
        return None
    wraps_at = 2 ** (8 * dtype.itemsize - 1)
    results = (_compute(node.op, a, b) for a, b in zip(left, right, strict=True))
    return tuple(UNKNOWN if isinstance(it, int) and abs(it) >= wraps_at else it for it in results)


def _compute(op: str, a: Dim, b: Dim) -> Dim:
    match op, a, b:
        case ("Add", int(x), int(y)):
            return x + y
        case ("Sub", int(x), int(y)):
            return x - y
        case ("Mul", int(x), int(y)):
            return x * y
        case ("Div", int(x), int(y)) if x >= 0 and y > 0:
            return x // y
        case ("Add" | "Sub", same, 0) | ("Add", 0, same):
            return same
        case ("Mul" | "Div", same, 1) | ("Mul", 1, same):
            return same
        case ("Mul", 0, _) | ("Mul", _, 0):
            return 0
    return UNKNOWN
