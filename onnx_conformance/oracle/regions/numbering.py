"""Value numbering: tensors that are computed in the same way get the same number."""

from collections.abc import Hashable, Iterable
from functools import cache
from hashlib import sha256

import numpy as np
from onnx import AttributeProto, GraphProto, NodeProto, TensorProto

from onnx_conformance import files
from onnx_conformance.files.external import extent_of, mapped_array
from onnx_conformance.oracle.execution.arrays import Array, is_float
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.regions.examples import Examples
from onnx_conformance.protos.schemas import find_schema
from onnx_conformance.protos.walk import STANDARD_DOMAINS, result_of, without_last_absent


class NumberTable:
    """A number for each way to compute a tensor, in either model."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._on_disk: dict[Hashable, int] = {}

    def __getitem__(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def of_value(self, value: Array) -> int:
        if value.dtype.hasobject:
            return self[value.shape, *value.flat]
        content = np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
        return self[value.dtype, value.shape, sha256(content).digest()]

    def of_stored(self, tensor: TensorProto) -> int:
        if not files.is_external(tensor):
            return self.of_value(files.tensor_array(tensor))
        place = (extent_of(tensor), tensor.data_type, *tensor.dims)
        if place not in self._on_disk:
            self._on_disk[place] = self.of_value(mapped_array(tensor))
        return self._on_disk[place]


class Numbering:
    """One model's numbers."""

    def __init__(self, runner: Runner, table: NumberTable) -> None:
        self.runner, self.flow, self._table = runner, runner.flow, table
        flow, model = runner.flow, runner.inlined
        fed = (it.name for it in flow.graph.input if it.name not in flow.constants)
        self._numbers = {name: table[name] for name in ("", *fed)}
        self._versions = {_domain(it.domain): it.version for it in model.opset_import}
        # A function that could not be inlined matches only where all functions do.
        self._functions = b"".join(it.SerializeToString() for it in model.functions)
        self.labels = [self._label(node) for node in flow.nodes]

    def __getitem__(self, name: str) -> int:
        if name not in self._numbers:
            stored = self.flow.constants.get(name)
            self[name] = (
                self._table[self, name] if stored is None else self._table.of_stored(stored)
            )
        return self._numbers[name]

    def __setitem__(self, name: str, number: int) -> None:
        if name:
            self._numbers[name] = number

    def label(self, node: NodeProto) -> Hashable:
        return self.labels[self.flow.producers[result_of(node)]] if any(node.output) else None

    def key(self, at: int, scope: Hashable) -> Hashable:
        """A node in a branch is not the same as one outside, which runs on other inputs too."""
        names = without_last_absent(self.flow.nodes[at].input)
        return scope, self.labels[at], *map(self.__getitem__, names)

    def nodes_of(self, graph: GraphProto) -> list[int]:
        """The live nodes of one graph, in order. Constant nodes are stored tensors."""
        flow = self.flow
        own = {flow.producers.get(name) for node in graph.node for name in node.output}
        live = (at for at in flow.order if at in own and at in flow.live)
        return [at for at in live if result_of(flow.nodes[at]) not in flow.constants]

    def assign(self, at: int, scope: Hashable, examples: Examples | None) -> None:
        node = self.flow.nodes[at]
        if self._passes_on(node, examples):
            self[result_of(node)] = self[node.input[0]]
            return
        key = self.key(at, scope)
        for place, name in enumerate(node.output):
            folded = self.flow.value(name) if name in self.flow.fixed else None
            self[name] = self._table[key, place] if folded is None else self._table.of_value(folded)

    def _passes_on(self, node: NodeProto, examples: Examples | None) -> bool:
        """An Identity, or a Cast to the same type. Types never vary, so one example tells."""
        if node.op_type != "Cast" or examples is None or node.input[0] in self.flow.fixed:
            return node.op_type == "Identity" and node.domain in STANDARD_DOMAINS
        was, now = (examples.value(self.runner, it) for it in (node.input[0], node.output[0]))
        # Into 8 bits or fewer, a Cast may saturate an infinity.
        return (
            isinstance(now, np.ndarray)
            and was.dtype == now.dtype
            and (now.itemsize > 1 or not is_float(now.dtype))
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

    def defaults(self, node: NodeProto) -> dict[str, AttributeProto]:
        domain = _domain(node.domain)
        schema = find_schema(node.op_type, self._versions.get(domain, 0), domain)
        declared = schema.attributes.items() if schema else ()
        return {name: it.default_value for name, it in declared if it.default_value.type}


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
