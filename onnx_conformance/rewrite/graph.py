"""The edits that a transform makes, and the cleanup after them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, helper

from onnx_conformance.protos import schemas
from onnx_conformance.protos.names import Names
from onnx_conformance.protos.schemas import Array
from onnx_conformance.registry.options import Options
from onnx_conformance.rewrite.ir import Node, Scope, Tensor
from onnx_conformance.rewrite.legacy import hide_legacy_forms, is_legacy
from onnx_conformance.rewrite.lookup import Lookup
from onnx_conformance.rewrite.outcome import APPLIED, Outcome, Refused
from onnx_conformance.rewrite.reading import read_nodes
from onnx_conformance.rewrite.runtime import Kernels

Operand = Tensor | Array | None
"""A node's input. An array becomes a new constant, and None leaves an optional input out."""

# A chain of rewrites builds each name on the one before.
_LONGEST_STEM = 96


class Graph(Lookup):
    """A model under rewriting.

    New nodes and constants count only once something reads them, so a transform may still refuse
    after `emit`. What an edit leaves unused is removed; what was unused before it stays.
    """

    def __init__(self, model: ModelProto, options: Options) -> None:
        super().__init__(model, options)
        self.names = Names(self._names_in_use())
        self.added_opsets: dict[str, int] = {}
        self.memo: dict[str, Any] = {}
        """A place for a transform's own index of the graph. It is emptied before each sweep."""
        self._kernels = Kernels(self.opset)
        self._root: Node | None = None
        self._added: list[Node] = []
        self._released: list[Tensor] = []

    def emit(self, op: str, inputs: Sequence[Operand], **arguments: Any) -> Tensor:
        """A new node's output. Each argument goes where the model's opset wants it."""
        return self.emit_many(op, inputs, 1, **arguments)[0]

    def emit_many(
        self, op: str, inputs: Sequence[Operand], count: int, **arguments: Any
    ) -> list[Tensor]:
        if is_legacy(op, self.opset):
            raise Refused(f"opset {self.opset} has only a legacy form of {op}")
        dtype = inputs[0].dtype if inputs and inputs[0] is not None else None
        try:
            placed, attributes = schemas.place_arguments(op, self.opset, inputs, arguments, dtype)
        except schemas.NotInOpset as lack:
            raise Refused(str(lack)) from None
        node = self._add_node(NodeProto(op_type=op, attribute=attributes), placed, count)
        if objection := self.inference.infer(node):
            raise Refused(f"opset {self.opset} does not allow the new {op}: {objection}")
        if self._kernels.lack(node) and self._root_has_a_kernel():
            raise Refused(f"onnxruntime has no kernel for the new {op}")
        return list(node.outputs)

    def emit_custom(self, domain: str, op: str, inputs: Sequence[Operand], **attrs: Any) -> Tensor:
        self.added_opsets.setdefault(domain, 1)
        proto = helper.make_node(op, [], [], domain=domain, **attrs)
        return self._add_node(proto, inputs, 1).outputs[0]

    def replace(self, node: Node, op: str, inputs: Sequence[Operand], **arguments: Any) -> Outcome:
        """Compute the node's first output with a new node instead."""
        return self.forward(node.outputs[0], self.emit(op, inputs, **arguments))

    def forward(self, old: Tensor, new: Tensor | Array) -> Outcome:
        """Whatever used `old` gets `new`, which must hold the same values."""
        if not isinstance(new, Tensor):
            return self._make_constant(old, new)
        can_be_renamed = bool(new.inputs) and new.scope is old.scope
        can_be_renamed &= not (new.output_count or new.is_constant)
        if can_be_renamed and (new.is_new or old.output_count):
            self._hand_over(old, new)
        elif not old.output_count:
            self._move_readers(old, new)
        elif old.inputs and old.inputs[0].op == "Identity" and old.inputs[0].inputs[0] is new:
            return Refused("an output keeps its name, so it needs a node")
        else:
            self._hand_over(old, self.emit("Identity", [new]))
        return APPLIED

    def rewire(self, node: Node, index: int, operand: Operand) -> Outcome:
        """Give one input of a node another value."""
        self._released.append(node.inputs[index])
        node.inputs[index] = self._tensor(operand, node.scope, node.inputs[index].name)
        self._touch(node)
        return APPLIED

    def remove(self, node: Node) -> Outcome:
        """Remove a node whose outputs nothing uses."""
        node.is_removed = True
        self._released.extend(node.inputs)
        node.inputs.clear()
        for body in node.bodies:
            for tensor in body.outputs:
                tensor.output_count -= 1
            self._released.extend(body.outputs)
            for inner in body.nodes:
                if not inner.is_removed:
                    self.remove(inner)
        return APPLIED

    def release(self, tensor: Tensor) -> Outcome:
        """Have the cleanup remove a tensor that nothing uses."""
        self._released.append(tensor)
        return APPLIED

    def hoist(self, body: Scope) -> list[Tensor]:
        """Move a subgraph's nodes and initializers into the root's scope; returns its outputs."""
        nodes, results = body.ordered(), body.outputs
        for tensor in results:
            tensor.output_count -= 1
        self.scope.initializers.update(body.initializers)
        for tensor in body.initializers:
            self._adopt(tensor)
        for node in nodes:
            self.scope.add(node)
        self._take_in(nodes)
        self._released.extend(results)
        body.nodes, body.outputs, body.initializers = [], [], {}
        return results

    def splice(self, protos: Iterable[NodeProto], bound: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Add nodes that read `bound` by name; returns every tensor by its name among them."""
        visible = dict(bound)
        nodes = read_nodes(protos, self.scope, visible)
        hide_legacy_forms(nodes, self.opset)
        self._take_in(nodes)
        for node in nodes:
            for body in node.bodies:
                self.inference.infer_scope(body)
            self.inference.infer(node)
        return visible

    def begin(self, root: Node | None) -> None:
        """For the driver: a transform is about to be tried."""
        self._root = root
        self.scope = self.main if root is None else root.scope

    def finish(self, applied: bool) -> list[Node]:
        """For the driver: clean up after a transform, and return the nodes that it added."""
        self._settle_assumptions(applied)
        while self._released:
            self._collect(self._released.pop())
        added, self._added = [node for node in self._added if not node.is_removed], []
        for node in added:
            for tensor in node.outputs:
                tensor.is_new = False
        return added

    def _root_has_a_kernel(self) -> bool:
        """A model that onnxruntime cannot load anyway is meant for another runtime."""
        root = self._root
        return root is None or bool(root.domain or root.bodies) or not self._kernels.lack(root)

    def _collect(self, tensor: Tensor) -> None:
        if tensor.is_used:
            return
        if tensor.is_initializer:
            tensor.scope.initializers.pop(tensor, None)
            tensor.is_input = False
        for node in tensor.inputs:
            if not node.is_removed and not any(output.is_used for output in node.outputs):
                self.remove(node)

    def _add_node(self, proto: NodeProto, inputs: Sequence[Operand], count: int) -> Node:
        root, stem = self._root, self._stem(proto.op_type)
        if root is not None:
            proto.metadata_props.extend(root.proto.metadata_props)
            if root.name:
                proto.name = self.names.fresh(f"{root.name}_{proto.op_type}"[-_LONGEST_STEM:])
            if root.proto.doc_string:
                proto.doc_string = root.proto.doc_string
        node = Node(proto, self.scope, 0 if root is None else root.position)
        formal_names = list(schemas.input_positions(node.op, self.opset))
        for index, operand in enumerate(inputs):
            role = formal_names[index] if index < len(formal_names) else "input"
            node.inputs.append(self._tensor(operand, self.scope, self._stem(role)))
        for _ in range(count):
            node.outputs.append(Tensor(self.names.fresh(stem), self.scope))
            node.outputs[-1].is_new = True
        self.scope.add(node)
        self._added.append(node)
        self._released.extend(node.outputs)
        return node

    def _stem(self, role: str) -> str:
        outputs = self._root.outputs if self._root is not None else []
        return f"{outputs[0].name[-_LONGEST_STEM:]}_{role}" if outputs else role

    def _tensor(self, operand: Operand, scope: Scope, stem: str) -> Tensor:
        if isinstance(operand, Tensor):
            return operand
        if operand is None:
            return Tensor("", scope)
        tensor = Tensor(self.names.fresh(stem), scope)
        self._initialize(tensor, operand)
        return tensor

    def _initialize(self, tensor: Tensor, values: Array) -> None:
        tensor.stored = None
        tensor.hold(np.asarray(values))
        tensor.is_initializer = True
        tensor.scope.initializers[tensor] = None

    def _make_constant(self, tensor: Tensor, values: Array) -> Outcome:
        self._detach(tensor)
        self._initialize(tensor, values)
        self._released.append(tensor)
        for reader in tensor.outputs:
            reader.needs_inference = True
        return APPLIED

    def _hand_over(self, old: Tensor, new: Tensor) -> None:
        """`new`'s producer writes `old` from now on, so the name and its declaration live on."""
        producer = new.inputs[0]
        self._detach(old)
        producer.outputs[producer.outputs.index(new)] = old
        self._move_readers(new, old)
        self._touch(producer)
        self._released.append(old)

    def _detach(self, tensor: Tensor) -> None:
        """Leave the tensor's producer an unread stand-in, since its other outputs may be needed."""
        for producer in list(tensor.inputs):
            name = self.names.fresh(f"{tensor.name}_unused")
            stand_in = Tensor(name, tensor.scope)
            producer.outputs[producer.outputs.index(tensor)] = stand_in
            self._released.append(stand_in)

    def _move_readers(self, old: Tensor, new: Tensor) -> None:
        for reader in self.readers(old):
            for index, tensor in enumerate(reader.inputs):
                if tensor is old:
                    reader.inputs[index] = new
            self._touch(reader)
        if old.inputs or old.is_initializer:
            self._released.append(old)

    def _touch(self, node: Node) -> None:
        node.needs_inference = True
        enclosing: Node | None = node
        while enclosing is not None:
            enclosing.scope.is_ordered = False
            enclosing = enclosing.scope.owner

    def _take_in(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            node.position = 0 if self._root is None else self._root.position
            for tensor in node.outputs:
                self._adopt(tensor)
        self._added.extend(nodes)

    def _adopt(self, tensor: Tensor) -> None:
        tensor.scope, tensor.declared = self.scope, None
        tensor.name = tensor.name and self.names.fresh(tensor.name)

    def _names_in_use(self) -> Iterator[str]:
        for scope in self.main.with_nested():
            yield from (tensor.name for tensor in (*scope.inputs, *scope.initializers))
            yield from (sparse.values.name for sparse in scope.proto.sparse_initializer)
            for node in scope.nodes:
                yield node.name
                yield from (tensor.name for tensor in node.outputs)
