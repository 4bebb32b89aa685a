"""Constant nodes are run by onnxruntime, so each operator means what it does at run time."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from onnx import ModelProto, helper

from onnx_conformance.rewrite import Array, Graph, Node, Refused, Tensor

_IR_VERSION = 8
_FATAL_ERRORS_ONLY = 4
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
    model = _as_model(graph.opset, nodes, constants, wanted)
    feeds = {
        it.name: value for it, value in zip(model.graph.input, constants.values(), strict=True)
    }
    try:
        results: list[Array] = _session(model.SerializeToString()).run(None, feeds)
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


def _as_model(
    opset: int, nodes: Sequence[Node], constants: Mapping[Tensor, Array], wanted: Sequence[Tensor]
) -> ModelProto:
    """It holds no name, shape or value of the source, so like nodes share one session."""
    names: dict[Tensor, str] = {}

    def name(tensor: Tensor) -> str:
        return tensor.name and names.setdefault(tensor, f"t{len(names)}")

    model = ModelProto(ir_version=_IR_VERSION, opset_import=[helper.make_opsetid("", opset)])
    for tensor, values in constants.items():
        declared = model.graph.input.add(name=name(tensor))
        declared.type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(values.dtype)
    for node in nodes:
        inputs, outputs = map(name, node.inputs), map(name, node.outputs)
        model.graph.node.add(
            op_type=node.op, input=inputs, output=outputs, attribute=node.proto.attribute
        )
    for tensor in wanted:
        model.graph.output.add(name=name(tensor))
    return model


@lru_cache(maxsize=256)
def _session(model: bytes) -> Any:
    import onnxruntime  # Only a model with something to fold pays for the import.

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.log_severity_level = _FATAL_ERRORS_ONLY
    return onnxruntime.InferenceSession(
        model, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )
