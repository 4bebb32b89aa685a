"""Strategies that read as the graph that they draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import ModelProto, NodeProto, TensorProto, TypeProto, helper, numpy_helper

from onnx_conformance.cases.choices import Choices, Choose, Rejected
from onnx_conformance.cases.text import ir_version_for
from onnx_conformance.cases.weights import Weights, variances, weights
from onnx_conformance.protos import schemas
from onnx_conformance.protos.schemas import Array
from onnx_conformance.registry.options import Options

FLOAT32 = ("float32",)
FLOATS = ("float32", "float32", "float32", "float64", "float16")
INTEGERS = ("int64", "int32")
NUMBERS = FLOATS + INTEGERS
_NEAR_IDENTITIES = (0.0, 1.0, -1.0, 1e-9, 1e-6, 1.000005, 0.99999)
_SEEDS = 100


@dataclass(frozen=True)
class Value:
    """A tensor in a sketch. Its shape is the one that it has when the model runs as drawn."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    @property
    def rank(self) -> int:
        return len(self.shape)


class Sketch(Choices):
    """A model being drawn. Every result that no node reads becomes an output."""

    def __init__(self, choose: Choose, opset: int) -> None:
        super().__init__(choose)
        self.opset = opset
        self.options = Options()
        self.graph = onnx.GraphProto(name="graph")
        self.functions: list[onnx.FunctionProto] = []
        self.results: list[Value] = []
        self._types: dict[str, TypeProto] = {}
        self._constants: dict[str, TensorProto] = {}
        self._outputs: list[str] = []
        self._read: set[str] = set()
        self._numbers = count()
        self._random = np.random.RandomState(self.integer(0, _SEEDS - 1))

    def source(
        self,
        ranks: Sequence[int] = (2, 1, 3, 4),
        dtypes: Sequence[DTypeLike] = FLOATS,
        sizes: tuple[int, int] = (1, 4),
    ) -> Value:
        """The tensor that the pattern starts from. In a hunt it is another pattern's result."""
        return self.input(self.shape(self.pick(ranks), *sizes), self.pick(dtypes))

    def input(
        self, shape: Sequence[int], dtype: DTypeLike = np.float32, dynamic: Sequence[int] = ()
    ) -> Value:
        """A graph input. The axes in `dynamic` are declared as symbols."""
        value = self._define("x", dtype, shape)
        declared = [
            f"{value.name}_{axis}" if axis in dynamic else size for axis, size in enumerate(shape)
        ]
        element = helper.np_dtype_to_tensor_dtype(value.dtype)
        self.graph.input.append(helper.make_tensor_value_info(value.name, element, declared))
        return value

    def constant(self, values: ArrayLike | Weights, dtype: DTypeLike | None = None) -> Value:
        filled = values.fill(self._random) if isinstance(values, Weights) else values
        array = np.asarray(filled, dtype)
        value = self._define("c", array.dtype, array.shape)
        self._constants[value.name] = numpy_helper.from_array(array, value.name)
        return value

    def weights(
        self, shape: Sequence[int], dtype: DTypeLike = np.float32, positive: bool = False
    ) -> Value:
        return self.constant(weights(*shape, dtype=dtype, positive=positive))

    def variances(self, shape: Sequence[int], dtype: DTypeLike = np.float32) -> Value:
        return self.constant(variances(*shape, dtype=dtype))

    def operand(self, shape: Sequence[int], dtype: DTypeLike = np.float32) -> Value:
        """Distinct weights, or now and then a constant that is filled with about 0 or 1."""
        if not self.rarely(5):
            return self.weights(shape, dtype)
        edges = _NEAR_IDENTITIES if np.dtype(dtype).kind == "f" else (0, 1)
        return self.constant(np.full(shape, self.pick(edges)), dtype)

    def axis(self, axis: int, rank: int) -> int:
        """The axis, counted from either end where the opset allows that."""
        return axis - rank if self.opset >= 11 and axis < rank and self.flag() else axis

    def has(self, op: str, argument: str | None = None) -> bool:
        """Whether the drawn opset has the operator, with that attribute or input."""
        return schemas.opset_has(op, self.opset, argument)

    def op(self, op: str, *inputs: Value | Array | None, **arguments: Any) -> Value:
        """A node's output. Each argument goes where the opset wants it; None leaves it out."""
        return self.op_many(op, *inputs, outputs=1, **arguments)[0]

    def op_many(
        self,
        op: str,
        *inputs: Value | Array | None,
        outputs: int | Sequence[bool],
        shapes: Sequence[Sequence[int]] | None = None,
        **arguments: Any,
    ) -> list[Value]:
        """A node's outputs: so many, or those slots that are true.

        `shapes` gives their shapes where onnx cannot infer them. A node that onnx refuses
        rejects the draw.
        """
        dtype = inputs[0].dtype if inputs and inputs[0] is not None else None
        placed, attributes = schemas.place_arguments(op, self.opset, inputs, arguments, dtype)
        operands = [self.constant(it) if isinstance(it, np.ndarray) else it for it in placed]
        slots = [True] * outputs if isinstance(outputs, int) else outputs
        node = NodeProto(
            op_type=op,
            input=["" if it is None else it.name for it in operands],
            output=[self.fresh_name() if slot else "" for slot in slots],
            attribute=attributes,
        )
        types = self._infer(node)
        found = [types[name].tensor_type for name in node.output if name]
        if shapes is None:
            if not all(map(_is_static, found)):
                raise Rejected(f"onnx cannot infer the shape of {op}")
            shapes = [[dim.dim_value for dim in it.shape.dim] for it in found]
        dtypes = [helper.tensor_dtype_to_np_dtype(it.elem_type) for it in found]
        return self.add_node(node, list(zip(dtypes, shapes, strict=True)))

    def add_node(
        self, node: NodeProto, types: Sequence[tuple[DTypeLike, Sequence[int]]]
    ) -> list[Value]:
        """A node as it is, such as an If or a call, with the dtype and shape of each output."""
        self.graph.node.append(node)
        self._read.update(node.input)
        names = [name for name in node.output if name]
        made = [
            self._declare(Value(name, np.dtype(dtype), tuple(shape)))
            for name, (dtype, shape) in zip(names, types, strict=True)
        ]
        self.results += made
        return made

    def fresh_name(self, stem: str = "t") -> str:
        return f"{stem}{next(self._numbers)}"

    def output(self, value: Value) -> None:
        """Make a result an output although a node reads it."""
        self._outputs.append(value.name)

    def discard(self, value: Value) -> None:
        """Leave a result unread without making it an output."""
        self._read.add(value.name)

    def model(self) -> ModelProto:
        domains = dict.fromkeys((function.domain for function in self.functions), 1)
        imports = [helper.make_opsetid(*it) for it in {"": self.opset, **domains}.items()]
        ir_version = max(
            ir_version_for(self.opset), schemas.FIRST_IR_WITH_FUNCTIONS if domains else 0
        )
        built = ModelProto(
            ir_version=ir_version, opset_import=imports, graph=self.graph, functions=self.functions
        )
        built.graph.initializer.extend(self._constants.values())
        is_dynamic = not all(_is_static(it.type.tensor_type) for it in self.graph.input)
        for value in self.results:
            is_output = value.name in self._outputs or value.name not in self._read
            shape = [None] * value.rank if is_dynamic else value.shape
            element = helper.np_dtype_to_tensor_dtype(value.dtype)
            declared = helper.make_tensor_value_info(value.name, element, shape)
            (built.graph.output if is_output else built.graph.value_info).append(declared)
        return built

    def _define(self, stem: str, dtype: DTypeLike, shape: Sequence[int]) -> Value:
        return self._declare(Value(self.fresh_name(stem), np.dtype(dtype), tuple(shape)))

    def _declare(self, value: Value) -> Value:
        element = helper.np_dtype_to_tensor_dtype(value.dtype)
        self._types[value.name] = helper.make_tensor_type_proto(element, value.shape)
        return value

    def _infer(self, node: NodeProto) -> dict[str, TypeProto]:
        schema = onnx.defs.get_schema(node.op_type, self.opset)
        types = {name: self._types[name] for name in node.input if name}
        imports = [helper.make_opsetid("", self.opset)]
        try:
            return onnx.shape_inference.infer_node_outputs(
                schema, node, types, self._constants, opset_imports=imports
            )
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
            raise Rejected(str(error)) from None


def _is_static(found: TypeProto.Tensor) -> bool:
    dims = found.shape.dim
    return found.HasField("shape") and all(
        it.HasField("dim_value") and it.dim_value >= 0 for it in dims
    )
