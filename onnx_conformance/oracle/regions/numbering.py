"""Value numbering: tensors that are computed in the same way get the same number."""

from collections.abc import Hashable, Iterable, Mapping
from functools import cache
from hashlib import sha256

import numpy as np
from onnx import AttributeProto, GraphProto, NodeProto, TensorProto

from onnx_conformance import files
from onnx_conformance.files.external import extent_of, mapped_array
from onnx_conformance.oracle.execution.arrays import Array
from onnx_conformance.oracle.execution.dataflow import Dataflow
from onnx_conformance.protos.schemas import find_schema
from onnx_conformance.protos.walk import STANDARD_DOMAINS, result_of

Numbers = dict[Hashable, int]
"""A number for each way to compute a tensor."""


class Numbering:
    """One model's numbers, from a table that it shares with the other."""

    def __init__(self, flow: Dataflow, table: Numbers, digests: dict[Hashable, Hashable]) -> None:
        self.flow, self._table, self._digests = flow, table, digests
        self._numbers = {it.name: self.number(it.name) for it in flow.graph.input}
        for name in (*flow.constants, ""):
            self._numbers.pop(name, None)
        model = flow.model
        self._versions = {_domain(it.domain): it.version for it in model.opset_import}
        # A function that could not be inlined matches only where all functions do.
        self._functions = b"".join(it.SerializeToString() for it in model.functions)
        self.labels = [self._label(node) for node in flow.nodes]

    def number(self, key: Hashable) -> int:
        return self._table.setdefault(key, len(self._table))

    def __getitem__(self, name: str) -> int:
        if name not in self._numbers:
            stored = self.flow.constants.get(name)
            self._numbers[name] = self.number(
                self._digest(stored) if stored is not None else name and (id(self), name)
            )
        return self._numbers[name]

    def __setitem__(self, name: str, number: int) -> None:
        self._numbers[name] = number

    def operands(self, node: NodeProto) -> tuple[int, ...]:
        names = list(node.input)
        while names and not names[-1]:
            names.pop()
        return tuple(map(self.__getitem__, names))

    def nodes_of(self, graph: GraphProto) -> list[int]:
        """The live nodes of one graph, in order. Constant nodes are stored tensors."""
        flow = self.flow
        own = {flow.producers.get(name) for node in graph.node for name in node.output}
        live = (at for at in flow.order if at in own and at in flow.live)
        return [at for at in live if result_of(flow.nodes[at]) not in flow.constants]

    def assign(self, at: int, scope: Hashable) -> None:
        """A node in a branch is not the same as one outside, which runs on other inputs too."""
        node = self.flow.nodes[at]
        if node.op_type == "Identity" and node.domain in STANDARD_DOMAINS:
            self[result_of(node)] = self[node.input[0]]
            return
        key = (scope, self.labels[at], self.operands(node))
        for place, name in enumerate(node.output):
            folded = self.flow.value(name) if name and name in self.flow.fixed else None
            self[name or "unused output"] = self.number(
                (key, place) if folded is None else _key(folded)
            )

    def _label(self, node: NodeProto) -> Hashable:
        """All that a node is, beside its operands and subgraphs."""
        domain = _domain(node.domain)
        version, defaults = _schema_facts(node.op_type, domain, self._versions.get(domain, 0))
        given = frozenset(it.SerializeToString() for it in node.attribute if not it.HasField("g"))
        outputs = tuple(map(bool, node.output))
        return (
            node.op_type,
            domain,
            node.overload,
            version,
            given - defaults,
            outputs,
            self._functions,
        )

    def attributes(self, node: NodeProto) -> Mapping[str, AttributeProto]:
        """With the defaults filled in."""
        domain = _domain(node.domain)
        schema = find_schema(node.op_type, self._versions.get(domain, 0), domain)
        declared = schema.attributes.items() if schema else ()
        defaults = {name: it.default_value for name, it in declared if it.default_value.type}
        return defaults | {it.name: it for it in node.attribute if not it.HasField("g")}

    def _digest(self, tensor: TensorProto) -> Hashable:
        if not files.is_external(tensor):
            return _key(files.tensor_array(tensor))
        place = (extent_of(tensor), tensor.data_type, *tensor.dims)
        if place not in self._digests:
            self._digests[place] = _key(mapped_array(tensor))
        return self._digests[place]


def _key(value: Array) -> Hashable:
    if value.dtype.hasobject:
        return value.shape, tuple(value.flat)
    return (
        value.dtype,
        value.shape,
        sha256(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data).digest(),
    )


def _domain(domain: str) -> str:
    return "" if domain in STANDARD_DOMAINS else domain


@cache
def _schema_facts(op: str, domain: str, opset: int) -> tuple[int, frozenset[bytes]]:
    """The operator's own version, and its default attributes, which some optimizers spell out."""
    schema = find_schema(op, opset, domain)
    if schema is None:
        return opset, frozenset()
    defaults: Iterable[AttributeProto] = (it.default_value for it in schema.attributes.values())
    return schema.since_version, frozenset(it.SerializeToString() for it in defaults if it.type)
