"""A graph's tensors as expressions. Asking for what is unknown or absent ends the match."""

from collections import Counter
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, TypeProto, helper, numpy_helper
from onnx.shape_inference import infer_shapes

from onnx_conformance.protos.walk import all_graphs, opset_of


class NoMatch(Exception):
    """The rewrite does not apply here."""


def need(condition: object) -> None:
    if not condition:
        raise NoMatch


class Editor:
    """Looks things up in a model's main graph, and collects the nodes that a rewrite makes."""

    def __init__(self, model: ModelProto) -> None:
        graph = model.graph
        self.model, self.opset = model, opset_of(model)
        self.made: list[NodeProto] = []
        self.producers: dict[str, NodeProto] = {
            name: node for node in graph.node for name in node.output if name
        }
        self.reads = Counter(
            name
            for body in all_graphs(graph)
            for names in (*(node.input for node in body.node), [it.name for it in body.output])
            for name in names
        )
        fed = {value.name for value in graph.input}
        self.constants = {it.name: it for it in graph.initializer if it.name not in fed}
        for node in graph.node:
            if node.op_type == "Constant" and node.attribute[0].name == "value":
                self.constants[node.output[0]] = node.attribute[0].t
        self._numbers = count()

    @cached_property
    def types(self) -> dict[str, TypeProto]:
        graph = infer_shapes(self.model).graph
        stored = {
            it.name: helper.make_tensor_type_proto(it.data_type, it.dims)
            for it in graph.initializer
        }
        return stored | {
            it.name: it.type for it in (*graph.value_info, *graph.output, *graph.input)
        }

    def fresh_name(self) -> str:
        return f"planted/{next(self._numbers)}"

    def op(self, op_type: str, *inputs: Any, domain: str = "", **attributes: Any) -> "Term":
        """A new node. An input is a Term, None where it is absent, or a constant's values."""
        names = [self._name_of(it) for it in inputs]
        self.reads.update(names)
        node = helper.make_node(op_type, names, [self.fresh_name()], domain=domain, **attributes)
        self.made.append(node)
        return Term(self, node.output[0])

    def _name_of(self, operand: Any) -> str:
        if operand is None or isinstance(operand, Term):
            return operand.name if operand else ""
        return self.op("Constant", value=numpy_helper.from_array(np.asarray(operand))).name


class Term:
    """A tensor, and the node that computes it: `y[0]` is that node's first input."""

    def __init__(self, editor: Editor, name: str) -> None:
        self._editor, self.name = editor, name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self.name == other.name

    def __getitem__(self, position: int) -> "Term":
        need(self.has(position))
        return Term(self._editor, self.node.input[position])

    @property
    def node(self) -> NodeProto:
        need(self.name in self._editor.producers)
        return self._editor.producers[self.name]

    @property
    def op(self) -> str:
        node = self._editor.producers.get(self.name)
        return node.op_type if node and node.domain in ("", "ai.onnx.ml") else ""

    @property
    def inputs(self) -> list["Term"]:
        return [Term(self._editor, name) for name in self.node.input]

    @property
    def attributes(self) -> dict[str, Any]:
        return {it.name: helper.get_attribute_value(it) for it in self.node.attribute}

    @property
    def is_shared(self) -> bool:
        return self._editor.reads[self.name] > 1

    @property
    def is_constant(self) -> bool:
        return self.name in self._editor.constants

    @property
    def value(self) -> NDArray[Any]:
        need(self.is_constant)
        return numpy_helper.to_array(self._editor.constants[self.name])

    @property
    def scalar(self) -> Any:
        need(self.value.ndim == 0 and np.isfinite(self.value))
        return self.value[()]

    @property
    def dtype(self) -> np.dtype[Any]:
        need(self._type.elem_type)
        return helper.tensor_dtype_to_np_dtype(self._type.elem_type)

    @property
    def is_float32(self) -> bool:
        return bool(self._type.elem_type == TensorProto.FLOAT)

    @property
    def rank(self) -> int:
        need(self._type.HasField("shape"))
        return len(self._type.shape.dim)

    @property
    def shape(self) -> list[int]:
        return [self.size(axis) for axis in range(self.rank)]

    @property
    def _type(self) -> TypeProto.Tensor:
        return self._editor.types.get(self.name, TypeProto()).tensor_type

    def size(self, axis: int) -> int:
        size: int = self._type.shape.dim[self.axis(axis)].dim_value
        need(size > 0)
        return size

    def axis(self, axis: int) -> int:
        need(-self.rank <= axis < self.rank)
        return int(axis) % self.rank

    def has(self, position: int) -> bool:
        return any(self.node.input[position : position + 1])

    def get(self, attribute: str, default: Any = None) -> Any:
        return self.attributes.get(attribute, default)

    def of(self, *ops: str) -> "Term":
        """Itself, where it is the first output of one of these operators."""
        need(self.op in ops and self.node.output[0] == self.name)
        return self

    def with_constant(self, op: str) -> tuple["Term", "Term"]:
        """The operands of a commutative operator, the constant one last."""
        left, right = self.of(op).inputs
        need(left.is_constant or right.is_constant)
        return (left, right) if right.is_constant else (right, left)

    def reduced_axes(self) -> list[int]:
        axes = self[1].value.ravel().tolist() if self.has(1) else self.get("axes")
        need(axes)
        return sorted({self[0].axis(axis) for axis in axes})

    def perm(self) -> list[int]:
        return list(self.of("Transpose").get("perm") or reversed(range(self.rank)))

    def remade(self, *inputs: Any, **attributes: Any) -> "Term":
        """A node like its own, with the leading inputs and these attributes changed."""
        operands = [*inputs, *self.inputs[len(inputs) :]]
        merged = self.attributes | attributes
        return self._editor.op(self.op, *operands, domain=self.node.domain, **merged)

    def overwrite(self, values: NDArray[Any]) -> None:
        """Change a constant in place, for all that read it."""
        tensor = self._editor.constants[self.name]
        tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
