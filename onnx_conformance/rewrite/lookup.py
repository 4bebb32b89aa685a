"""The questions that a transform's guards ask of a model."""

from typing import Any

import numpy as np
from onnx import FunctionProto, ModelProto

from onnx_conformance.protos import schemas
from onnx_conformance.protos.schemas import Array
from onnx_conformance.protos.walk import opset_of
from onnx_conformance.registry.options import Options
from onnx_conformance.rewrite.ir import Node, Scope, Shape, Tensor
from onnx_conformance.rewrite.outcome import Refused
from onnx_conformance.rewrite.reading import read_scope
from onnx_conformance.rewrite.shapes.inference import Inference
from onnx_conformance.rewrite.shapes.sizes import sizes_of


class Lookup:
    """Methods that cannot answer raise `Refused`, so a transform need not check for it."""

    def __init__(self, model: ModelProto, options: Options) -> None:
        self.model = model
        self.options = options
        self.opset = opset_of(model)
        self.functions: list[FunctionProto] = list(model.functions)
        self.main = read_scope(model.graph)
        self.scope: Scope = self.main
        """The graph or subgraph that holds the root."""
        self._consulted: list[Tensor] = []
        self._protect_variables()
        opsets = {entry.domain: entry.version for entry in model.opset_import}
        self.inference = Inference(opsets | {"": self.opset})
        self.inference.infer_scope(self.main)

    def producer(self, tensor: Tensor, *ops: str) -> Node | None:
        """The node that computes the tensor, if it is one of `ops` and in the root's scope.

        A node of an outer scope is never offered: fusing it would move its work into a loop.
        """
        if not tensor.inputs or tensor.scope is not self.scope:
            return None
        node = tensor.inputs[0]
        return node if not ops or node.op in ops else None

    def readers(self, tensor: Tensor) -> list[Node]:
        """Each node that reads the tensor, in subgraphs too."""
        return list(dict.fromkeys(tensor.outputs))

    def is_output(self, tensor: Tensor) -> bool:
        return tensor.output_count > 0

    def is_shared(self, tensor: Tensor) -> bool:
        """Whether it is read more than once, or is an output of its graph."""
        return len(tensor.outputs) > 1 or tensor.output_count > 0

    def constant(self, tensor: Tensor | None) -> Array | None:
        """The values of an initializer or a Constant node, from any enclosing scope."""
        if tensor is None or not tensor.is_constant:
            return None
        self._consulted.append(tensor)
        return tensor.values

    def values(self, tensor: Tensor) -> Array:
        """The values of a tensor that the rewrite needs to be constant."""
        found = self.constant(tensor)
        if found is None:
            raise Refused(f"{tensor.name} is not a constant")
        return found

    def argument(self, node: Node, name: str, default: Any = None) -> Any:
        """An attribute, or the constant input of that name, as plain numbers.

        Where the node leaves it out: the default of the model's opset, or else `default`.
        """
        position = schemas.input_positions(node.op, self.opset).get(name)
        if position is not None:
            tensor = node.input(position)
            return default if tensor is None else self.values(tensor).tolist()
        name = schemas.attribute_name(node.op, name)
        if name in node.attrs:
            return node.attrs[name]
        return schemas.attribute_defaults(node.op, self.opset).get(name, default)

    def has(self, op: str, argument: str | None = None) -> bool:
        """Whether the model's opset has the operator, with that attribute or input."""
        return schemas.opset_has(op, self.opset, argument)

    def dtype(self, tensor: Tensor) -> np.dtype[Any]:
        if tensor.dtype is None:
            raise Refused(f"the type of {tensor.name} is unknown")
        return tensor.dtype

    def shape(self, tensor: Tensor) -> Shape:
        if tensor.shape is None:
            raise Refused(f"the rank of {tensor.name} is unknown")
        return tensor.shape

    def rank(self, tensor: Tensor) -> int:
        return len(self.shape(tensor))

    def static_shape(self, tensor: Tensor) -> tuple[int, ...]:
        shape = self.shape(tensor)
        sizes = tuple(dim for dim in shape if isinstance(dim, int))
        if len(sizes) < len(shape):
            raise Refused(f"the shape of {tensor.name} is not static")
        return sizes

    def sizes(self, tensor: Tensor) -> Shape | None:
        """The elements of a shape-like tensor: numbers, symbols, or "?" where unknown."""
        self.constant(tensor)
        return sizes_of(tensor)

    def _protect_variables(self) -> None:
        """Initializers that training updates, or that a caller may override, are no constants."""
        trained = {
            name
            for training in self.model.training_info
            for name in (
                *(it.key for it in (*training.initialization_binding, *training.update_binding)),
                *(name for node in training.algorithm.node for name in node.input),
            )
        }
        for scope in self.main.with_nested():
            overridable = self.options.strict_initializers or scope is not self.main
            for tensor in scope.initializers:
                if tensor.name in trained or (tensor.is_input and overridable):
                    tensor.is_opaque = True
                    tensor.output_count += 1
