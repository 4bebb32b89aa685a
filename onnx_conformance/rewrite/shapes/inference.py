"""Types and shapes, node by node, so that a rewrite costs only what it touches.

Only the inputs' declarations are trusted. Exporters leave stale shapes and made-up symbols in
value_info, and a rewrite that believed them would break a model that runs.
"""

from collections.abc import Hashable
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import NodeProto, TypeProto, helper, numpy_helper

from onnx_conformance.protos.schemas import Array, find_schema
from onnx_conformance.rewrite.ir import Dim, Node, Scope, Shape, Tensor
from onnx_conformance.rewrite.shapes.dimensions import shape_from_sizes, without_doubtful_sizes
from onnx_conformance.rewrite.shapes.sizes import UNKNOWN, computed_sizes

# Shapes, axes and pads steer inference. A constant with more elements is a weight.
_LARGEST_STEERING_CONSTANT = 256
_STEERED_BY_FLOATS = ("OneHot", "Range", "Resize", "Upsample")
_MOST_ANSWERS_KEPT = 4096
_INFERENCE_ERRORS = (
    onnx.shape_inference.InferenceError,
    onnx.checker.ValidationError,
    ValueError,
    RuntimeError,
    IndexError,
)


class _Type(NamedTuple):
    dtype: np.dtype[Any] | None = None
    shape: Shape | None = None
    container: TypeProto | None = None


_Answer = dict[int, _Type] | str
"""The outputs' types by position, or onnx's objection to the node."""


class Inference:
    def __init__(self, opsets: dict[str, int]) -> None:
        self._opsets = opsets
        self._unknowns = count()
        # Models repeat their layers, and asking onnx is most of the cost.
        self._answers: dict[Hashable, _Answer] = {}

    def infer_scope(self, scope: Scope) -> None:
        self.start_scope(scope)
        for node in scope.ordered():
            for body in node.bodies:
                self.infer_scope(body)
            self.infer(node)

    def start_scope(self, scope: Scope) -> None:
        """Give the scope's inputs their declared types."""
        for tensor in scope.inputs:
            if tensor.declared is not None and not tensor.is_constant:
                tensor.shape = None
                # A body's declared sizes often hold for its first iteration only.
                self._learn(tensor, _read(tensor.declared.type, rank_only=scope.owner is not None))

    def infer(self, node: Node) -> str | None:
        """Refine the node's outputs. Returns onnx's objection to the node, if it has one."""
        node.needs_inference = False
        if node.op == "Constant" and node.outputs[0].is_constant:
            return None
        before = [(it.dtype, it.shape, it.sizes) for it in node.outputs]
        objection = self._infer_from_bodies(node) if node.bodies else self._infer_from_schema(node)
        for tensor, known in zip(node.outputs, before, strict=True):
            if tensor.dtype is None and tensor.container_type is None and tensor.declared:
                self._learn(tensor, _read(tensor.declared.type, rank_only=True))
            is_refined = known[0] is None or known[1:] != (tensor.shape, tensor.sizes)
            if is_refined:
                for reader in tensor.outputs:
                    reader.needs_inference = True
        return objection

    def _infer_from_schema(self, node: Node) -> str | None:
        if any(it.name and it.dtype is None and it.container_type is None for it in node.inputs):
            return None
        steering = {index: it.values for index, it in enumerate(node.inputs) if _steers(node, it)}
        question = _question(node, steering)
        answer = self._answers.get(question)
        if answer is None:
            if len(self._answers) >= _MOST_ANSWERS_KEPT:
                self._answers.clear()
            answer = self._answers[question] = self._ask_onnx(node, steering)
        if isinstance(answer, str):
            return answer
        for index, found in answer.items():
            self._learn(node.outputs[index], found)
        if answer and not node.domain:
            self._refine(node.outputs[0], shape_from_sizes(node))
            node.outputs[0].sizes = computed_sizes(node)
        return None

    def _ask_onnx(self, node: Node, steering: dict[int, Array]) -> _Answer:
        schema = find_schema(node.proto.op_type, self._opsets.get(node.domain, 0), node.domain)
        if schema is None:
            return {}
        proto = NodeProto(
            op_type=node.proto.op_type,
            domain=node.domain,
            attribute=node.proto.attribute,
            input=[it.name and f"i{index}" for index, it in enumerate(node.inputs)],
            output=[it.name and f"o{index}" for index, it in enumerate(node.outputs)],
        )
        types = {f"i{index}": _type_of(it) for index, it in enumerate(node.inputs) if it.name}
        data = {f"i{index}": numpy_helper.from_array(it) for index, it in steering.items()}
        imports = [helper.make_opsetid(node.domain, self._opsets[node.domain])]
        try:
            found = onnx.shape_inference.infer_node_outputs(
                schema, proto, types, data, opset_imports=imports
            )
        except _INFERENCE_ERRORS as error:
            return str(error).strip().partition("\n")[0] or type(error).__name__
        outputs = {int(name[1:]): _read(it) for name, it in found.items() if name}
        return {
            index: it._replace(shape=it.shape and without_doubtful_sizes(node, it.shape))
            for index, it in outputs.items()
        }

    def _infer_from_bodies(self, node: Node) -> str | None:
        if node.op == "If":
            branches = (body.outputs for body in node.bodies)
            for tensor, one, other in zip(node.outputs, *branches, strict=False):
                tensor.dtype = other.dtype if one.dtype is None else one.dtype
                self._refine(tensor, _common_shape(one.shape, other.shape))
        elif node.op in ("Loop", "Scan"):
            results = node.bodies[0].outputs[node.op == "Loop" :]
            for tensor, result in zip(node.outputs, results, strict=False):
                tensor.dtype = result.dtype
        return None

    def _learn(self, tensor: Tensor, found: _Type) -> None:
        tensor.container_type = found.container
        if found.dtype is not None:
            tensor.dtype = found.dtype
        self._refine(tensor, found.shape)

    def _refine(self, tensor: Tensor, shape: Shape | None) -> None:
        old = tensor.shape
        if shape is None or shape == old:
            return
        if old is not None and len(old) == len(shape):
            shape = tuple(
                kept if isinstance(kept, int) or dim == UNKNOWN else dim
                for kept, dim in zip(old, shape, strict=True)
            )
        if UNKNOWN in shape:
            shape = tuple(
                f"{UNKNOWN}{next(self._unknowns)}" if dim == UNKNOWN else dim for dim in shape
            )
        tensor.shape = shape


def is_anonymous(dim: Dim) -> bool:
    """Whether the driver made this symbol up, for a size that the model does not name."""
    return isinstance(dim, str) and dim.startswith(UNKNOWN)


def _question(node: Node, steering: dict[int, Array]) -> Hashable:
    """All that onnx's answer depends on."""
    return (
        node.op,
        tuple(it.SerializeToString() for it in node.proto.attribute) if node.attrs else (),
        tuple((it.dtype is None, it.dtype, it.shape, str(it.container_type)) for it in node.inputs),
        tuple((index, values.tobytes()) for index, values in steering.items()),
        tuple(bool(it.name) for it in node.outputs),
    )


def _read(declared: TypeProto, rank_only: bool = False) -> _Type:
    if not declared.HasField("tensor_type"):
        return _Type(container=_without_sizes(declared) if declared.WhichOneof("value") else None)
    found = declared.tensor_type
    dtype = helper.tensor_dtype_to_np_dtype(found.elem_type) if found.elem_type else None
    if not found.HasField("shape"):
        return _Type(dtype)
    return _Type(dtype, tuple(UNKNOWN if rank_only else _dim_of(it) for it in found.shape.dim))


def _without_sizes(container: TypeProto) -> TypeProto:
    """A sequence's elements differ in size, so one symbol cannot stand for all of them."""
    bare = TypeProto()
    bare.CopyFrom(container)
    inner = bare
    while (kind := inner.WhichOneof("value")) in ("sequence_type", "optional_type"):
        inner = getattr(inner, kind).elem_type
    for dim in inner.tensor_type.shape.dim:
        dim.Clear()
    return bare


def _dim_of(dim: onnx.TensorShapeProto.Dimension) -> Dim:
    if dim.HasField("dim_value") and dim.dim_value >= 0:
        return dim.dim_value
    return UNKNOWN if dim.dim_param in ("", "-1", "None") else dim.dim_param


def _common_shape(one: Shape | None, other: Shape | None) -> Shape | None:
    if one is None or other is None or len(one) != len(other):
        return None
    return tuple(a if a == b else UNKNOWN for a, b in zip(one, other, strict=True))


def _type_of(tensor: Tensor) -> TypeProto:
    if tensor.dtype is None:
        return tensor.container_type or TypeProto()
    element = helper.np_dtype_to_tensor_dtype(tensor.dtype)
    return helper.make_tensor_type_proto(element, tensor.shape)


def _steers(node: Node, tensor: Tensor) -> bool:
    if not tensor.is_constant or tensor.dtype is None or tensor.shape is None:
        return False
    if tensor.dtype.kind != "i" and node.op not in _STEERED_BY_FLOATS:
        return False
    return len(tensor.shape) <= 1 and sum(map(int, tensor.shape)) <= _LARGEST_STEERING_CONSTANT
