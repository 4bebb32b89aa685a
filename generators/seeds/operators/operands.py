"""The operands that a node needs beside the one that it continues from."""

from dataclasses import dataclass, field

import numpy as np
from onnx import TensorProto, TypeProto, ValueInfoProto, helper

from onnx_conformance.cases import Rejected
from onnx_conformance.cases.draft import Draft, Shape
from onnx_conformance.cases.mutations.tensors import INVITING, converted
from onnx_conformance.protos.declarations import dimensions
from onnx_conformance.protos.schemas import Array

from .specimens import POSITIVE

INPUT, CONSTANT, WEIGHTS, SCALAR = "input", "constant", "weights", "scalar"


@dataclass
class Operands:
    """Fits a specimen's inputs to the tensor `lead`, which takes the place of `like`."""

    draft: Draft
    lead: str
    like: ValueInfoProto
    is_elementwise: bool
    takes_any_shape: bool
    sizes: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        kinds = (it.WhichOneof("value") for it in (self.like.type, self.draft.type_of(self.lead)))
        if len(set(kinds)) > 1:
            raise Rejected("one is a tensor, and the other is not")
        if self.takes_any_shape or not self.like.type.HasField("tensor_type"):
            return
        wanted, shape = dimensions(self.like.type) or [], self.draft.shape_of(self.lead)
        if len(wanted) != len(shape):
            raise Rejected("the specimen has another rank")
        for dim, size in zip(wanted, shape, strict=True):
            if (self.sizes.setdefault(dim, size) if isinstance(dim, str) else dim) != size:
                raise Rejected("the specimen has another size")

    def add(self, declared: ValueInfoProto, kind: str | float | None) -> str:
        """A tensor for this input of the specimen: of that kind, that number, or anything."""
        g, element = self.draft, declared.type.tensor_type.elem_type
        if element and element == self.like.type.tensor_type.elem_type:
            element = g.element(self.lead)
            if kind is None and self.takes_any_shape and g.rarely(12):
                return self.lead
        if not element or element == TensorProto.STRING:
            return g.add_input(instance(g, declared.type, self.sizes))
        dtype = helper.tensor_dtype_to_np_dtype(element)
        is_positive = declared.name.startswith(POSITIVE)
        if kind is None:
            is_fed = not is_positive and g.rarely(3 if self.takes_any_shape else 8)
            kind = INPUT if is_fed else CONSTANT
        shape = self._shape(declared, kind)
        if kind == INPUT:
            return g.add_input(helper.make_tensor_type_proto(element, shape))
        if not isinstance(kind, str):
            return g.add_constant(converted(np.full(shape, kind), dtype))
        if kind == WEIGHTS or is_positive or not g.rarely(2 if self.is_elementwise else 5):
            return g.add_constant(g.weights(shape, dtype, is_positive))
        return g.add_constant(converted(self._inviting(shape), dtype))

    def _shape(self, declared: ValueInfoProto, kind: str | float) -> Shape:
        g = self.draft
        if not self.takes_any_shape:
            return _sized(g, declared.type, self.sizes)
        shape = g.shape_of(self.lead)
        if not self.is_elementwise:
            return shape
        if kind == INPUT:
            return g.broadcast_shape(shape) if g.rarely(4) else shape
        if kind not in (CONSTANT, WEIGHTS):
            return ()
        per_channel = (*shape[1:2], *[1] * (len(shape) - 2))
        others = [shape[-1:], shape[-1:], per_channel, shape, g.broadcast_shape(shape)]
        return g.pick(others if kind == WEIGHTS else [(), (), (), (), (1,), *others])

    def _inviting(self, shape: Shape) -> Array:
        """All-equal values, an identity matrix, or what cancels an earlier constant."""
        g = self.draft
        earlier = [g.values(it) for it in g.constants if g.element(it) == g.element(self.lead)]
        if self.is_elementwise and earlier and earlier[-1].all() and g.flag():
            return np.asarray(g.pick((earlier[-1], earlier[-1] * -1.0, 1 / earlier[-1])))
        if len(shape) == 2 and not self.is_elementwise and g.flag():
            return np.eye(shape[0], shape[1])
        return np.full(shape, g.pick(INVITING))


def instance(draft: Draft, kind: TypeProto, sizes: dict[str, int]) -> TypeProto:
    """The type with a size for each symbol."""
    if not kind.HasField("tensor_type"):
        return kind
    return helper.make_tensor_type_proto(kind.tensor_type.elem_type, _sized(draft, kind, sizes))


def _sized(draft: Draft, kind: TypeProto, sizes: dict[str, int]) -> Shape:
    dims = dimensions(kind) or []
    sizes |= {it: draft.size(2, 4) for it in dims if isinstance(it, str) and it not in sizes}
    return tuple(sizes[it] if isinstance(it, str) else it or 1 for it in dims)
