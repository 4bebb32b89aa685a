"""graphsurgeon's nodes, tensors and graphs, with the protos that they came from.

graphsurgeon keeps the edges in step. Its classes compare by name and cannot be hashed, so these
compare by identity. Each holds its proto, so that what no transform touched is written back whole.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx_graphsurgeon as gs
from onnx import GraphProto, NodeProto, TensorProto, TypeProto, ValueInfoProto, helper

from onnx_conformance.files import is_external, tensor_array
from onnx_conformance.protos.schemas import Array, decode
from onnx_conformance.protos.walk import STANDARD_DOMAINS

Dim = int | str
"""A size, or a symbol. Equal symbols are equal sizes; each unknown size has its own symbol."""
Shape = tuple[Dim, ...]


class Tensor(gs.Variable):  # type: ignore[misc]
    """A value. Initializers and the outputs of Constant nodes are alike: both have `values`."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__
    __setattr__ = object.__setattr__

    name: str
    dtype: np.dtype[Any] | None
    shape: Shape | None
    inputs: list["Node"]
    outputs: list["Node"]

    sizes: Shape | None = None
    """The elements of an integer scalar or vector that is computed from shapes."""
    container_type: TypeProto | None = None
    """The type of a sequence, an optional or a map."""
    declared: ValueInfoProto | None = None
    stored: TensorProto | None = None
    is_initializer = False
    is_input = False
    is_opaque = False
    """It has values, but they may be overridden or trained, or are too big to rewrite."""
    is_new = False
    output_count = 0
    """How often a graph lists it as an output, or an annotation names it."""
    _values: Array | None = None

    def __init__(self, name: str, scope: "Scope") -> None:
        super().__init__(name)
        self.scope = scope

    @property
    def is_constant(self) -> bool:
        return (self.stored is not None or self._values is not None) and not self.is_opaque

    @property
    def is_typed(self) -> bool:
        return self.dtype is not None or self.container_type is not None

    @property
    def is_used(self) -> bool:
        return bool(self.outputs or self.output_count)

    @property
    def values(self) -> Array:
        """A constant's values. Stored ones are read anew each time, to keep memory flat."""
        if self._values is not None:
            return self._values
        assert self.stored is not None, f"{self.name} is not a constant"
        return tensor_array(self.stored)

    def hold(self, constant: Array | TensorProto) -> None:
        if isinstance(constant, TensorProto):
            self.stored = constant
            self.is_opaque = is_external(constant)
            self.dtype = helper.tensor_dtype_to_np_dtype(constant.data_type)
            self.shape = tuple(constant.dims)
        else:
            self._values = constant.view()
            self._values.flags.writeable = False
            self.dtype, self.shape = constant.dtype, constant.shape


class Node(gs.Node):  # type: ignore[misc]
    """An operator. An optional input or output that is left out is a tensor without a name."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__
    __setattr__ = object.__setattr__

    op: str
    """The operator. So that no pattern takes them, one of another domain reads `domain::name`,
    and a legacy form `legacy::name`."""
    name: str
    attrs: dict[str, Any]
    """The attributes that are written out. Transforms never change them in place."""
    inputs: list[Tensor]
    outputs: list[Tensor]

    is_removed = False
    needs_inference = True
    bodies: Sequence["Scope"] = ()
    """The subgraphs, in the order of the attributes."""

    def __init__(self, proto: NodeProto, scope: "Scope", position: int) -> None:
        standard = proto.domain in STANDARD_DOMAINS
        op = proto.op_type if standard else f"{proto.domain}::{proto.op_type}"
        attrs = {it.name: decode(it) for it in proto.attribute if not it.ref_attr_name}
        super().__init__(op, proto.name, attrs, domain="" if standard else proto.domain)
        self.proto = proto
        self.scope = scope
        self.position = position

    @property
    def signature(self) -> Hashable:
        """Its operator, its attributes, and which of its optional inputs and outputs it has."""
        attributes = (
            tuple(it.SerializeToString() for it in self.proto.attribute) if self.attrs else ()
        )
        present = (tuple(bool(it.name) for it in side) for side in (self.inputs, self.outputs))
        return self.op, attributes, *present

    def input(self, index: int) -> Tensor | None:
        """An optional input."""
        return self.inputs[index] if index < len(self.inputs) and self.inputs[index].name else None

    def output(self, index: int) -> Tensor | None:
        """An optional output, where something uses it."""
        is_used = index < len(self.outputs) and self.outputs[index].is_used
        return self.outputs[index] if is_used else None

    def reads(self) -> Iterator[Tensor]:
        """Its inputs, and all that its subgraphs read or return."""
        yield from self.inputs
        for body in self.bodies:
            yield from body.outputs
            for node in body.nodes:
                if not node.is_removed:
                    yield from node.reads()


class Scope(gs.Graph):  # type: ignore[misc]
    """The main graph or a subgraph."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__
    __setattr__ = object.__setattr__

    nodes: list[Node]
    """Removed nodes stay here, and new ones stand last, until `ordered` is called."""
    inputs: list[Tensor]
    outputs: list[Tensor]

    def __init__(self, proto: GraphProto, owner: Node | None) -> None:
        super().__init__(name=proto.name)
        self.proto = proto
        self.owner = owner
        self.initializers: dict[Tensor, None] = {}
        self.is_ordered = False

    def add(self, node: Node) -> None:
        node.scope = self
        self.nodes.append(node)
        self.is_ordered = False

    def ordered(self) -> list[Node]:
        """The live nodes, each after those that it reads and otherwise where it stood."""
        live = [node for node in self.nodes if not node.is_removed]
        self.nodes = live if self.is_ordered else self._sorted(live)
        self.is_ordered = True
        return list(self.nodes)

    def _sorted(self, nodes: list[Node]) -> list[Node]:
        # graphsurgeon's toposort recurses, and overflows on long chains.
        result: list[Node] = []
        seen: set[Node] = set()
        for start in sorted(nodes, key=lambda node: node.position):
            if start in seen:
                continue
            seen.add(start)
            stack = [(start, start.reads())]
            while stack:
                for tensor in stack[-1][1]:
                    if tensor.inputs and tensor.scope is self and tensor.inputs[0] not in seen:
                        seen.add(tensor.inputs[0])
                        stack.append((tensor.inputs[0], tensor.inputs[0].reads()))
                        break
                else:
                    result.append(stack.pop()[0])
        return result

    def with_nested(self) -> Iterator["Scope"]:
        yield self
        for node in self.nodes:
            if node.bodies and not node.is_removed:
                for body in node.bodies:
                    yield from body.with_nested()
