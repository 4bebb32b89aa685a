"""Any model, opened for an edit after which its declarations are derived afresh."""

from collections.abc import Sequence
from functools import cached_property
from random import Random
from typing import Any, TypeVar

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, TypeProto, helper, numpy_helper
from onnx.defs import OpSchema

from onnx_conformance.cases.choices import Choices, Rejected
from onnx_conformance.cases.text import with_inferred_outputs
from onnx_conformance.protos.declarations import dimensions, listed_initializers
from onnx_conformance.protos.editing import constant_tensor, remove_named, remove_unread
from onnx_conformance.protos.names import Names, tensor_names
from onnx_conformance.protos.schemas import FIRST_IR_WITH_UNLISTED_INITIALIZERS, Array, find_schema
from onnx_conformance.protos.walk import all_nodes, opset_of, subgraphs

Option = TypeVar("Option")
Shape = tuple[int, ...]
ONNX_ERRORS = (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError)
"""How onnx refuses a model."""
_TENTHS = [tenths / 10 for tenths in range(3, 20) if tenths % 5]


class Draft(Choices):
    """A copy of a model. Whatever does not fit it, a choice among no options too, is `Rejected`."""

    def __init__(self, model: ModelProto, random: Random) -> None:
        super().__init__(random.randrange)
        self.random = random
        self.model = ModelProto()
        self.model.CopyFrom(model)
        self._source = model
        declared = (*model.graph.input, *model.graph.value_info, *model.graph.output)
        self.types: dict[str, TypeProto] = {it.name: it.type for it in declared}
        self.constants: dict[str, TensorProto] = {it.name: it for it in self.graph.initializer}
        for node in self.graph.node:
            if (tensor := constant_tensor(node)) is not None:
                self.constants[node.output[0]] = tensor

    def pick(self, options: Sequence[Option]) -> Option:
        if not options:
            raise Rejected("there is nothing to choose from")
        return self.random.choice(options)

    @property
    def graph(self) -> GraphProto:
        return self.model.graph

    @cached_property
    def opset(self) -> int:
        return opset_of(self.model)

    def schema(self, node: NodeProto) -> OpSchema | None:
        if not node.domain:
            return find_schema(node.op_type, self.opset)
        versions = (it.version for it in self.model.opset_import if it.domain == node.domain)
        return find_schema(node.op_type, next(versions, 0), node.domain)

    def operators(self) -> list[NodeProto]:
        return [node for node in self.graph.node if node.op_type != "Constant"]

    def readers(self, name: str) -> list[NodeProto]:
        return [node for node in all_nodes(self.graph) if name in node.input]

    def type_of(self, name: str) -> TypeProto:
        if (constant := self.constants.get(name)) is not None:
            return helper.make_tensor_type_proto(constant.data_type, constant.dims)
        return self.types.get(name) or TypeProto()

    def element(self, name: str) -> int:
        """The element type, or 0 where it is no tensor of a known one."""
        if (constant := self.constants.get(name)) is not None:
            return int(constant.data_type)
        return int(self.type_of(name).tensor_type.elem_type)

    def dtype(self, name: str) -> np.dtype[Any]:
        if not (element := self.element(name)):
            raise Rejected(f"{name} is no tensor of a known type")
        return helper.tensor_dtype_to_np_dtype(element)

    def shape_of(self, name: str) -> Shape:
        """A size that is not fixed counts as 1, the least that it may be."""
        if (constant := self.constants.get(name)) is not None:
            return tuple(constant.dims)
        if (dims := dimensions(self.type_of(name))) is None:
            raise Rejected(f"{name} has no known rank")
        return tuple(dim if isinstance(dim, int) else 1 for dim in dims)

    def is_static(self, name: str) -> bool:
        dims = dimensions(self.type_of(name))
        return dims is not None and all(isinstance(dim, int) for dim in dims)

    def values(self, name: str) -> Array:
        if name not in self.constants:
            raise Rejected(f"{name} is no constant")
        return numpy_helper.to_array(self.constants[name])

    def weights(self, shape: Shape, dtype: DTypeLike, positive: bool = False) -> Array:
        """Tenths from 0.3 to 1.9 or small integers, which are short to store and to read."""
        kind, size = np.dtype(dtype).kind, int(np.prod(shape))
        sizes = range(2) if kind == "b" else range(1, 10) if kind in "iu" else _TENTHS
        values = np.array(self.random.choices(sizes, k=size))
        if not positive and kind not in "ub":
            values = values * self.random.choices((1, -1), k=size)
        return values.reshape(shape).astype(dtype)

    def fresh_name(self, stem: str) -> str:
        return self._names.fresh(stem)

    def add_constant(self, values: Array) -> str:
        name = self.fresh_name("c")
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
        self.constants[name] = self.graph.initializer[-1]
        return name

    def set_values(self, name: str, values: Array) -> None:
        constant = self.constants[name]
        constant.CopyFrom(numpy_helper.from_array(np.asarray(values), constant.name))

    def add_input(self, kind: TypeProto) -> str:
        name = self.fresh_name("x")
        self.types[name] = self.graph.input.add(name=name, type=kind).type
        return name

    def is_opaque(self, node: NodeProto) -> bool:
        """Whether its schema does not tell what it computes."""
        return self.schema(node) is None or any(True for _ in subgraphs(node))

    def is_inferred(self, node: NodeProto) -> bool:
        """Whether onnx can say what the node gives. Otherwise only the model's declarations do."""
        schema: Any = self.schema(node)
        return not self.is_opaque(node) and bool(
            schema.has_type_and_shape_inference_function or schema.has_function
        )

    def finished(self) -> ModelProto:
        """The model with inferred declarations, once it has passed the full checker."""
        remove_unread(self.graph, self._source.graph)
        self._list_initializers()
        initializers = {it.name: it for it in self.graph.initializer}
        for it in self.graph.input:
            if (constant := initializers.get(it.name)) is not None:
                it.type.CopyFrom(helper.make_tensor_type_proto(constant.data_type, constant.dims))
        kept = {name for it in self.graph.node if not self.is_inferred(it) for name in it.output}
        remove_named(self.graph.value_info, {it.name for it in self.graph.value_info} - kept)
        made = {name for node in self.graph.node for name in node.output}
        for output in self.graph.output:
            if output.name not in made:
                output.type.CopyFrom(self._declared_now(output.name))
            elif output.name not in kept:
                output.ClearField("type")
        try:
            model = with_inferred_outputs(self.model, strict=True)
            onnx.checker.check_model(model)
        except ONNX_ERRORS as error:
            raise Rejected(str(error)) from None
        return model

    def checked(self) -> ModelProto:
        """The model with the declarations that it has, once it has passed the full checker."""
        self._list_initializers()
        try:
            onnx.checker.check_model(self.model, full_check=True)
        except ONNX_ERRORS as error:
            raise Rejected(str(error)) from None
        return self.model

    @cached_property
    def _names(self) -> Names:
        local = (name for it in self.model.functions for node in it.node for name in node.output)
        return Names([*tensor_names(self.graph), *local])

    def _declared_now(self, name: str) -> TypeProto:
        return next((it.type for it in self.graph.input if it.name == name), self.type_of(name))

    def _list_initializers(self) -> None:
        """Where all were inputs, a new one must be too: it would turn the rest into defaults."""
        before = self._source.graph
        had_all = 0 < len(before.initializer) == len(listed_initializers(before))
        if had_all or self.model.ir_version < FIRST_IR_WITH_UNLISTED_INITIALIZERS:
            listed = {it.name for it in self.graph.input}
            self.graph.input.extend(
                helper.make_tensor_value_info(it.name, it.data_type, it.dims)
                for it in self.graph.initializer
                if it.name not in listed
            )
