"""Types and shapes, node by node, so that a rewrite costs only what it touches.

Only the inputs' declarations are trusted. Exporters leave stale shapes and made-up symbols in
value_info, and a rewrite that believed them would break a model that runs. Nor does a shape rest on
an initializer that a caller may override.
"""

from collections.abc import Hashable
from itertools import count

import onnx
from onnx import NodeProto, helper, numpy_helper

from onnx_conformance.protos.schemas import Array, find_schema
from onnx_conformance.rewrite.ir import Dim, Node, Scope, Shape, Tensor
from onnx_conformance.rewrite.shapes.bodies import first_ranks, forget_shapes, keeps_its_ranks
from onnx_conformance.rewrite.shapes.declarations import KnownType, read_input, read_type, type_of
from onnx_conformance.rewrite.shapes.dimensions import shape_from_sizes
from onnx_conformance.rewrite.shapes.sizes import UNKNOWN, computed_sizes
from onnx_conformance.rewrite.shapes.trust import trusted_part

# Shapes, axes and pads steer inference. A constant with more elements is a weight.
_LARGEST_STEERING_CONSTANT = 256
_STEERED_BY_FLOATS = ("Range", "Resize", "Upsample")
_MOST_ANSWERS_KEPT = 4096
_INFERENCE_ERRORS = (
    onnx.shape_inference.InferenceError,
    onnx.checker.ValidationError,
    ValueError,
    RuntimeError,
    IndexError,
)


_Answer = dict[int, KnownType] | str
"""The outputs' types by position, or onnx's objection to the node."""


class Inference:
    def __init__(self, opsets: dict[str, int]) -> None:
        self._opsets = opsets
        self._unknowns = count()
        # Models repeat their layers, and asking onnx is most of the cost.
        self._answers: dict[Hashable, _Answer] = {}

    def infer_scope(self, scope: Scope) -> None:
        self.start_scope(scope)
        self._infer_nodes(scope)
        if not keeps_its_ranks(scope):
            forget_shapes(scope)
            self._infer_nodes(scope)

    def start_scope(self, scope: Scope) -> None:
        """Give the scope's inputs their declared types. A body's get only the ranks it is given."""
        for tensor in scope.inputs:
            if tensor.declared is not None and not tensor.is_constant:
                declared = read_input(tensor.declared.type)
                tensor.shape = None
                self._learn(tensor, declared._replace(shape=None) if scope.owner else declared)
        for tensor, rank in zip(scope.inputs, first_ranks(scope), strict=False):
            self._refine(tensor, None if rank is None else (UNKNOWN,) * rank)

    def _infer_nodes(self, scope: Scope) -> None:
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
        objection = self._infer_from_bodies(node) if node.bodies else self._infer_from_schema(node)
        for tensor, known in zip(node.outputs, before, strict=True):
            if not tensor.is_typed and tensor.declared:
                self._learn(tensor, read_type(tensor.declared.type)._replace(shape=None))
            is_refined = known[0] is None or known[1:] != (tensor.shape, tensor.sizes)
            if is_refined:
                for reader in tensor.outputs:
                    reader.needs_inference = True
        return objection

    def _infer_from_schema(self, node: Node) -> str | None:
        if any(it.name and not it.is_typed for it in node.inputs):
            return None
        steering = {
            index: it.values
            for index, it in enumerate(node.inputs)
            if steers(node, it) and not it.is_input
        }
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
        types = {
            f"i{index}": type_of(it, it.shape) for index, it in enumerate(node.inputs) if it.name
        }
        data = {f"i{index}": numpy_helper.from_array(it) for index, it in steering.items()}
        imports = [helper.make_opsetid(node.domain, self._opsets[node.domain])]
        try:
            found = onnx.shape_inference.infer_node_outputs(
                schema, proto, types, data, opset_imports=imports
            )
        except _INFERENCE_ERRORS as error:
            return str(error).strip().partition("\n")[0] or type(error).__name__
        outputs = {int(name[1:]): read_type(it) for name, it in found.items() if name}
        return {
            index: it._replace(shape=trusted_part(node, index, it.shape, self._opsets[""]))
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

    def _learn(self, tensor: Tensor, found: KnownType) -> None:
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
        node.signature,
        tuple((it.dtype is None, it.dtype, it.shape, str(it.container_type)) for it in node.inputs),
        tuple((index, values.tobytes()) for index, values in steering.items()),
    )


def _common_shape(one: Shape | None, other: Shape | None) -> Shape | None:
    if one is None or other is None or len(one) != len(other):
        return None
    return tuple(a if a == b else UNKNOWN for a, b in zip(one, other, strict=True))


def steers(node: Node, tensor: Tensor) -> bool:
    """Whether it is a constant whose values may decide the shapes of the node's outputs."""
    if not tensor.is_constant or tensor.dtype is None or tensor.shape is None:
        return False
    if tensor.dtype.kind != "i" and node.op not in _STEERED_BY_FLOATS:
        return False
    return len(tensor.shape) <= 1 and sum(map(int, tensor.shape)) <= _LARGEST_STEERING_CONSTANT
