"""A node's arguments by name, whether its opset takes them as attributes or as inputs."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from onnx import NodeProto
from onnx.defs import OpSchema

from onnx_conformance.cases.choices import Rejected
from onnx_conformance.cases.draft import Draft, Shape
from onnx_conformance.protos import schemas
from onnx_conformance.protos.editing import remove_named
from onnx_conformance.protos.walk import without_last_absent


@dataclass(frozen=True)
class Arguments:
    draft: Draft
    node: NodeProto
    schema: OpSchema

    @classmethod
    def of(cls, draft: Draft, node: NodeProto) -> "Arguments":
        if (schema := draft.schema(node)) is None:
            raise Rejected(f"onnx has no schema of {node.op_type}")
        return cls(draft, node, schema)

    def __getitem__(self, name: str) -> Any:
        """The value as plain numbers, or None where it is left out."""
        attribute_name = schemas.attribute_name(self.node.op_type, name)
        for attribute in self.node.attribute:
            if attribute.name == attribute_name:
                return schemas.decode(attribute)
        position = self.position(name)
        if position is None or position >= len(self.node.input) or not self.node.input[position]:
            return None
        return self.draft.values(self.node.input[position]).tolist()

    def __setitem__(self, name: str, value: Any) -> None:
        node, draft = self.node, self.draft
        if (position := self.position(name)) is not None and not self.is_attribute(name):
            if value is not None and not isinstance(value, np.ndarray):
                op, dtype = node.op_type, draft.dtype(node.input[0])
                placed, _ = schemas.place_arguments(op, draft.opset, (), {name: value}, dtype)
                value = placed[position]
            set_input(node, position, "" if value is None else draft.add_constant(value))
            return
        name = schemas.attribute_name(node.op_type, name)
        remove_named(node.attribute, [name])
        if value is None:
            return
        if name not in self.schema.attributes:
            raise Rejected(f"{node.op_type} has no {name} in this opset")
        node.attribute.append(schemas.encode(node.op_type, draft.opset, name, value))

    def is_attribute(self, name: str) -> bool:
        return schemas.attribute_name(self.node.op_type, name) in self.schema.attributes

    def is_given(self, name: str) -> bool:
        """As an attribute, or as an input that need not be constant."""
        if (position := self.position(name)) is None:
            return self[name] is not None
        return any(self.node.input[position : position + 1])

    def position(self, name: str) -> int | None:
        return _positions(self.schema).get(name)

    def default(self, name: str) -> Any:
        return schemas.attribute_defaults(self.node.op_type, self.draft.opset).get(name)

    @property
    def shape(self) -> Shape:
        """That of the tensor on which the node works."""
        return self.draft.shape_of(self.node.input[0] if self.node.input else "")

    @property
    def sizes(self) -> list[int]:
        """The sizes along `axis` or `axes`, or all sizes where the node names none."""
        axis = self["axis"] if self["axis"] is not None else self.default("axis")
        axes = self["axes"] if axis is None else [axis]
        try:
            return list(self.shape) if axes is None else [self.shape[it] for it in axes]
        except IndexError:
            raise Rejected("an axis is past the rank") from None


@cache
def _positions(schema: OpSchema) -> dict[str, int]:
    return {formal.name: at for at, formal in enumerate(schema.inputs)}


def set_input(node: NodeProto, position: int, name: str) -> None:
    """An empty name leaves the input out."""
    node.input.extend([""] * (position + 1 - len(node.input)))
    node.input[position] = name
    node.input[:] = without_last_absent(node.input)
