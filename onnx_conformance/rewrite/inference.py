"""Types and shapes, node by node, so that a rewrite costs only what it touches.

Only the inputs' declarations are trusted. Exporters leave stale shapes and made-up symbols in
value_info, and a rewrite that believed them would break a model that runs.
"""

from itertools import count
from math import prod

import onnx
from onnx import NodeProto, TensorProto, TypeProto, helper, numpy_helper

from onnx_conformance.rewrite.ir import Dim, Node, Scope, Shape, Tensor
from onnx_conformance.rewrite.sizes import computed_sizes, shape_from_sizes
from onnx_conformance.schemas import find_schema

_UNKNOWN = "?"
# Shapes, axes and pads steer inference. A constant with more elements is a weight.
_LARGEST_STEERING_CONSTANT = 256
_INFERENCE_ERRORS = (
    onnx.shape_inference.InferenceError,
    onnx.checker.ValidationError,
    ValueError,
    RuntimeError,
    IndexError,
)


class Inference:
    def __init__(self, opsets: dict[str, int]) -> None:
        self._opsets = opsets
        self._unknowns = count()

    def infer_scope(self, scope: Scope) -> None:
        for tensor in scope.inputs:
            if tensor.declared is not None and not tensor.is_constant:
                tensor.shape = None
                # A body's declared sizes often hold for its first iteration only.
                self._learn(tensor, tensor.declared.type, rank_only=scope.owner is not None)
        for node in scope.ordered():
            for body in node.bodies:
                self.infer_scope(body)
            self.infer(node)

    def infer(self, node: Node) -> str | None:
        """Refine the node's outputs. Returns onnx's objection to the node, if it has one."""
        node.needs_inference = False
        if node.op == "Constant" and node.outputs[0].is_constant:
            return None
        before = [(it.dtype, it.shape, it.sizes) for it in node.outputs]
        self._infer_from_bodies(node)
        objection = None if node.bodies else self._infer_from_schema(node)
        for tensor, known in zip(node.outputs, before, strict=True):
            if tensor.dtype is None and tensor.declared is not None:
                self._learn(tensor, tensor.declared.type, rank_only=True)
            is_refined = known[0] is None or known[1:] != (tensor.shape, tensor.sizes)
            if is_refined:
                for reader in tensor.outputs:
                    reader.needs_inference = True
        return objection

    def _infer_from_schema(self, node: Node) -> str | None:
        schema = find_schema(node.proto.op_type, self._opsets.get(node.domain, 0), node.domain)
        types = {f"i{index}": _type_of(it) for index, it in enumerate(node.inputs) if it.name}
        known = {name: it for name, it in types.items() if it is not None}
        if schema is None or len(known) < len(types):
            return None
        proto = NodeProto(
            op_type=node.proto.op_type,
            domain=node.domain,
            attribute=node.proto.attribute,
            input=[it.name and f"i{index}" for index, it in enumerate(node.inputs)],
            output=[it.name and f"o{index}" for index, it in enumerate(node.outputs)],
        )
        data = {f"i{index}": _stored(it) for index, it in enumerate(node.inputs) if _steers(it)}
        imports = [helper.make_opsetid(node.domain, self._opsets[node.domain])]
        try:
            found = onnx.shape_inference.infer_node_outputs(
                schema, proto, known, data, opset_imports=imports
            )
        except _INFERENCE_ERRORS as error:
            return str(error).strip().splitlines()[0]
        for name, inferred in found.items():
            if name:
                self._learn(node.outputs[int(name[1:])], inferred)
        if node.outputs and not node.domain:
            self._refine(node.outputs[0], shape_from_sizes(node))
            node.outputs[0].sizes = computed_sizes(node)
        return None

    def _infer_from_bodies(self, node: Node) -> None:
        if node.op == "If":
            branches = (body.outputs for body in node.bodies)
            for tensor, one, other in zip(node.outputs, *branches, strict=False):
                tensor.dtype = other.dtype if one.dtype is None else one.dtype
                self._refine(tensor, _common_shape(one.shape, other.shape))
        elif node.op in ("Loop", "Scan"):
            results = node.bodies[0].outputs[node.op == "Loop" :]
            for tensor, result in zip(node.outputs, results, strict=False):
                tensor.dtype = result.dtype

    def _learn(self, tensor: Tensor, found: TypeProto, rank_only: bool = False) -> None:
        if not found.HasField("tensor_type"):
            tensor.container_type = found if found.WhichOneof("value") else None
            return
        if found.tensor_type.elem_type:
            tensor.dtype = helper.tensor_dtype_to_np_dtype(found.tensor_type.elem_type)
        if found.tensor_type.HasField("shape"):
            dims = found.tensor_type.shape.dim
            self._refine(tensor, tuple(_UNKNOWN if rank_only else _dim_of(it) for it in dims))

    def _refine(self, tensor: Tensor, shape: Shape | None) -> None:
        if shape is None:
            return
        old = tensor.shape
        if old is not None and len(old) == len(shape):
            shape = tuple(
                kept if isinstance(kept, int) or dim == _UNKNOWN else dim
                for kept, dim in zip(old, shape, strict=True)
            )
        tensor.shape = tuple(
            f"{_UNKNOWN}{next(self._unknowns)}" if dim == _UNKNOWN else dim for dim in shape
        )


def is_anonymous(dim: Dim) -> bool:
    """Whether the driver made this symbol up, for a size that the model does not name."""
    return isinstance(dim, str) and dim.startswith(_UNKNOWN)


def _dim_of(dim: onnx.TensorShapeProto.Dimension) -> Dim:
    if dim.HasField("dim_value") and dim.dim_value >= 0:
        return dim.dim_value
    return _UNKNOWN if dim.dim_param in ("", "-1", "None") else dim.dim_param


def _common_shape(one: Shape | None, other: Shape | None) -> Shape | None:
    if one is None or other is None or len(one) != len(other):
        return None
    return tuple(a if a == b else _UNKNOWN for a, b in zip(one, other, strict=True))


def _type_of(tensor: Tensor) -> TypeProto | None:
    if tensor.dtype is None:
        return tensor.container_type
    element = helper.np_dtype_to_tensor_dtype(tensor.dtype)
    return helper.make_tensor_type_proto(element, tensor.shape)


def _steers(tensor: Tensor) -> bool:
    if not tensor.is_constant or tensor.shape is None or len(tensor.shape) > 1:
        return False
    return prod(map(int, tensor.shape)) <= _LARGEST_STEERING_CONSTANT


def _stored(tensor: Tensor) -> TensorProto:
    return tensor.stored or numpy_helper.from_array(tensor.values)
