"""Gives inputs other shapes, and makes every other declaration follow."""

from collections.abc import Callable, Collection, Mapping
from copy import deepcopy

from onnx import TensorShapeProto, ValueInfoProto

from onnx_conformance.errors import UsageError
from onnx_conformance.rewrite import Dim, Graph, Node, Scope, Shape, Tensor
from onnx_conformance.rewrite.shapes.inference import is_anonymous


def fed_inputs(graph: Graph) -> dict[str, Tensor]:
    """The tensors that a caller must feed."""
    fed = (it for it in graph.main.inputs if it.is_input and not it.is_initializer)
    return {tensor.name: tensor for tensor in fed if tensor.dtype is not None}


def named_inputs(graph: Graph, names: Collection[str], flag: str) -> dict[str, Tensor]:
    inputs = fed_inputs(graph)
    for name in names:
        if name not in inputs:
            known = ", ".join(inputs) or "none"
            raise UsageError(f"{flag}: the model has no input {name!r}; its inputs are: {known}")
    return {name: inputs[name] for name in names}


def describe(name: str, shape: Shape) -> str:
    return f"{name}[{', '.join('?' if is_anonymous(dim) else str(dim) for dim in shape)}]"


def set_input_shapes(
    graph: Graph, shapes: Mapping[str, Shape], adapt: Callable[[Node], None] | None = None
) -> list[str]:
    """Infer every shape anew; `adapt` sees each node first. Returns onnx's objections."""
    inputs = fed_inputs(graph)
    for name, shape in shapes.items():
        inputs[name].declared = _declaring(inputs[name].declared, shape, keeps_unknown=True)

    def infer(scope: Scope) -> list[str]:
        objections = []
        for node in scope.ordered():
            # A branch need not be valid at sizes at which it is not taken.
            for body in node.bodies:
                infer(body)
            for tensor in node.outputs:
                if not tensor.is_constant:
                    tensor.shape = tensor.sizes = None
            if adapt is not None:
                adapt(node)
            if objection := graph.inference.infer(node):
                objections.append(f"{node.op} {node.name or node.outputs[0].name}: {objection}")
        return objections

    graph.inference.start_scope(graph.main)
    return infer(graph.main)


def redeclare(graph: Graph, keeps_unknown: bool) -> None:
    """Declare what is inferred. A size that is not stays as declared, or else is left open."""
    for scope in graph.main.with_nested():
        carried = scope.inputs if scope.owner else []
        for tensor in (*carried, *(it for node in scope.ordered() for it in node.outputs)):
            if tensor.declared is not None:
                tensor.declared = _declaring(tensor.declared, tensor.shape, keeps_unknown)
        if any(tensor.is_input for tensor in scope.outputs):
            _redeclare_passed_inputs(scope)


def _redeclare_passed_inputs(scope: Scope) -> None:
    """An input that is an output too has a second declaration, which only the proto holds."""
    scope.proto = deepcopy(scope.proto)
    for tensor, declared in zip(scope.outputs, scope.proto.output, strict=True):
        if tensor.is_input and tensor.declared is not None:
            declared.type.CopyFrom(tensor.declared.type)


def _declaring(
    declared: ValueInfoProto | None, shape: Shape | None, keeps_unknown: bool
) -> ValueInfoProto:
    assert declared is not None
    copy = deepcopy(declared)
    inner = copy.type
    while (kind := inner.WhichOneof("value")) in ("sequence_type", "optional_type"):
        inner = getattr(inner, kind).elem_type
    if kind != "tensor_type":
        return copy
    dims = inner.tensor_type.shape.dim
    if shape is not None and (len(shape) != len(dims) or not shape):
        inner.tensor_type.shape.CopyFrom(TensorShapeProto(dim=[{}] * len(shape)))
        dims = inner.tensor_type.shape.dim
    for dim, size in zip(dims, shape or ("?",) * len(dims), strict=True):
        _write(dim, size, keeps_unknown)
    return copy


def _write(dim: TensorShapeProto.Dimension, size: Dim, keeps_unknown: bool) -> None:
    if isinstance(size, int):
        dim.dim_value = size
    elif not is_anonymous(size):
        dim.dim_param = size
    elif not keeps_unknown:
        dim.ClearField("value")
