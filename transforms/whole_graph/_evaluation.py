"""Constant nodes are run by onnxruntime, so each operator means what it does at run time."""

from collections.abc import Mapping, Sequence

import numpy as np

from onnx_conformance.rewrite import Array, Graph, Node, Refused, Tensor
from onnx_conformance.rewrite.runtime import as_model, session_of

from .._shared.padding import pad_amounts

# Other kernels may divide by a size of 0, or leave their output unwritten.
_SAFE_ON_EMPTY_TENSORS = frozenset(
    {"Add", "Sub", "Mul", "Equal", "Where", "Cast", "CastLike", "ReduceProd", "ReduceSum"}
    | {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Shape", "Size"}
    | {"Concat", "Slice", "Gather", "Expand", "ConstantOfShape", "Resize"}
)


def evaluate(graph: Graph, nodes: Sequence[Node], wanted: Sequence[Tensor]) -> list[Array]:
    """The values of `wanted`. The nodes read only constants and each other."""
    constants = {it: graph.values(it) for node in nodes for it in node.inputs if it.is_constant}
    for node in nodes:
        _refuse_what_traps(node, constants)
        if _wraps_more_than_once(graph, node):
            raise Refused("older onnxruntimes fill a pad longer than its axis from stale memory")
    try:
        session = session_of(as_model(graph.opset, nodes, list(constants), wanted))
        names = (it.name for it in session.get_inputs())
        feeds = dict(zip(names, constants.values(), strict=True))
        results: list[Array] = session.run(None, feeds)
    # onnxruntime's errors share no base class.
    except Exception as error:
        raise Refused(f"onnxruntime cannot compute it: {error}".splitlines()[0]) from None
    if [it.dtype for it in results] != [it.dtype for it in wanted]:
        raise Refused("onnxruntime cannot hand over a result of this type")
    if not all(map(_has_inferred_shape, results, wanted)):
        raise Refused("onnxruntime and onnx disagree on the result's shape")
    return results


def _has_inferred_shape(values: Array, tensor: Tensor) -> bool:
    if tensor.shape is None:
        return True
    dims = zip(tensor.shape, values.shape, strict=False)
    sizes_agree = all(isinstance(dim, str) or dim == size for dim, size in dims)
    return len(tensor.shape) == values.ndim and sizes_agree


def _wraps_more_than_once(graph: Graph, node: Node) -> bool:
    if node.op != "Pad" or node.attrs.get("mode") != "wrap":
        return False
    shape = graph.values(node.inputs[0]).shape
    sides = zip(shape, *pad_amounts(graph, node, len(shape)), strict=True)
    return any(before > size + min(after, 0) for size, before, after in sides)


def _refuse_what_traps(node: Node, constants: Mapping[Tensor, Array]) -> None:
    """A kernel that does not check for these ends the process."""
    operands = [constants[it] for it in node.inputs if it in constants]
    if node.op not in _SAFE_ON_EMPTY_TENSORS and any(it.size == 0 for it in operands):
        raise Refused("an operand is empty")
    if node.op not in ("Div", "Mod") or operands[0].dtype.kind not in "iu":
        return
    dividend, divisor = operands
    if not divisor.all():
        raise Refused("it divides an integer by zero")
    if (divisor == -1).any() and (dividend == np.iinfo(dividend.dtype).min).any():
        raise Refused("the quotient may overflow")
