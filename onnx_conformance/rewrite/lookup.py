"""The questions that a transform's guards ask of a model."""

from typing import Any

import numpy as np
from onnx import FunctionProto, ModelProto

from onnx_conformance.protos import schemas
from onnx_conformance.protos.declarations import keeps_listed_initializers
from onnx_conformance.protos.schemas import Array
from onnx_conformance.protos.walk import opset_of
from onnx_conformance.registry.options import Options
from onnx_conformance.rewrite.ir import Node, Scope, Shape, Tensor
from onnx_conformance.rewrite.legacy import hide_legacy_forms
from onnx_conformance.rewrite.outcome import Refused
from onnx_conformance.rewrite.reading import read_scope
from onnx_conformance.rewrite.shapes.declarations import read_type
from onnx_conformance.rewrite.shapes.inference import Inference, steers
from onnx_conformance.rewrite.shapes.sizes import sizes_of

# onnxruntime also takes some of these as a scalar, or with further axes of size 1.
_LISTS = ("axes", "starts", "ends", "steps", "pads", "shape", "scales", "sizes")
_MOST_SIZE_NODES = 64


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
        self.kept: set[Node] = set()
        """Nodes that no pattern may take for the rest of this sweep."""
        self._consulted: list[Tensor] = []
        self._undo: list[tuple[Tensor, str, Any]] = []
        hide_legacy_forms(self.main.nodes, self.opset)
        self._protect_variables()
        self._has_defaults = any(it.is_input and it.is_constant for it in self.main.initializers)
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
        return node if (not ops or node.op in ops) and node not in self.kept else None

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
            if tensor is None:
                return default
            values = self.values(tensor)
            return (values.ravel() if name in _LISTS else values).tolist()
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
        found = sizes_of(tensor)
        if found is None or not tensor.is_constant:
            return found
        return tuple(self.values(tensor).ravel().tolist())

    def assume_defaults(self, *nodes: Node) -> None:
        """Infer these nodes' shapes, in turn, also from initializers that a caller may override.

        Like any whose value is built in, those are no longer inputs if the transform applies.
        """
        if not self._has_defaults:
            return
        for node in (it for last in nodes for it in _with_its_sizes(last)):
            for tensor in node.inputs:
                if tensor.is_input and steers(node, tensor):
                    self._undo.append((tensor, "is_input", True))
                    tensor.is_input = False
                    for reader in tensor.outputs:
                        reader.needs_inference = True
            if self._undo:
                for tensor in node.outputs:
                    self._undo += [(tensor, "shape", tensor.shape), (tensor, "sizes", tensor.sizes)]
                self.inference.infer(node)

    def _settle_assumptions(self, applied: bool) -> None:
        if applied:
            for tensor in (it for it in self._consulted if it.is_input):
                # Its value is now built into the model, so an override would only half work.
                tensor.is_input = False
                for reader in tensor.outputs:
                    reader.needs_inference = True
        else:
            for change in reversed(self._undo):
                setattr(*change)
        self._consulted.clear()
        self._undo.clear()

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
        is_strict = keeps_listed_initializers(self.model.graph, self.options.strict_initializers)
        for scope in self.main.with_nested():
            overridable = is_strict or scope is not self.main
            for tensor in scope.initializers:
                is_variable = tensor.is_input and (overridable or _may_change_shape(tensor))
                if tensor.name in trained or is_variable:
                    tensor.is_opaque = True
                    tensor.output_count += 1


def _may_change_shape(initializer: Tensor) -> bool:
    """Whether its declaration as an input admits another shape than that of its default."""
    declared = initializer.declared
    return declared is not None and read_type(declared.type).shape != initializer.shape


def _with_its_sizes(last: Node) -> list[Node]:
    """The node, after those that compute its inputs from shapes."""
    nodes = [last]
    for node in nodes:
        if node.op != "Shape" and len(nodes) < _MOST_SIZE_NODES:
            nodes += [it.inputs[0] for it in node.inputs if it.inputs and it.sizes is not None]
    return nodes[::-1]
