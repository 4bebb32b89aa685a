"""What is known of a model's tensors before any input is fed, across its subgraphs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from math import prod

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, shape_inference

from onnx_conformance import files
from onnx_conformance.oracle.execution.arrays import Array
from onnx_conformance.oracle.execution.crashes import may_fail
from onnx_conformance.oracle.execution.kernels import Dialect, Operation
from onnx_conformance.oracle.operators import (
    is_elementwise,
    is_random,
    operator_of,
    reads_values,
    sets_size,
)
from onnx_conformance.protos.declarations import (
    Dimension,
    dimensions,
    fed_inputs,
    innermost,
    symbols_of,
)
from onnx_conformance.protos.index import GraphIndex
from onnx_conformance.protos.names import Names, rename_tensors, tensor_names
from onnx_conformance.protos.schemas import TYPE_ATTRIBUTES
from onnx_conformance.protos.walk import all_graphs, all_nodes, result_of, subgraphs

Operand = tuple[NodeProto, int]
"""A node, and the position at which it reads a name."""

SMALL_CONSTANT = 4096  # Computing with more elements than this costs more than starting a node.
_MOST_SLICES = 256  # Each may name every tensor, and one region asks for far fewer.
_HALVES = (TensorProto.FLOAT16, TensorProto.BFLOAT16)


def defined_names(graph: GraphProto) -> list[str]:
    declared = [it.name for it in (*graph.input, *graph.initializer)]
    return declared + [name for node in graph.node for name in node.output if name]


def with_unique_names(model: ModelProto) -> ModelProto:
    """Subgraphs may each use the same names for tensors of their own."""
    graphs = list(all_graphs(model.graph))
    names = [name for graph in graphs for name in set(defined_names(graph))] if graphs[1:] else []
    if len(names) == len(set(names)):
        return model
    model, taken = deepcopy(model), set[str]()
    unused = Names(tensor_names(model.graph))
    for graph in all_graphs(model.graph):
        repeated = sorted(taken.intersection(defined_names(graph)))
        rename_tensors(graph, {name: unused.fresh(name) for name in repeated})
        taken.update(defined_names(graph))
    return model


class Dataflow(GraphIndex):
    def __init__(self, model: ModelProto, libraries: Sequence[str]) -> None:
        super().__init__(model.graph, nested=True)
        self.model = model
        self.operators = {node.op_type for node in self.nodes}
        self._libraries = libraries
        self._values: dict[str, Array | None] = {}
        self._slices: dict[tuple[frozenset[str], bool], frozenset[str]] = {}
        self.steady_inputs: set[str] = set()
        self.inputs_sized_by_values: set[str] = set()
        """For a part of a model: what is known of its inputs from the nodes before it."""
        self.owners: dict[str, tuple[NodeProto, GraphProto]] = {}
        """For a tensor of a subgraph: that subgraph, and the node that holds it."""
        for node in self.nodes if self.graphs[1:] else ():
            for body in subgraphs(node):
                self.owners.update(dict.fromkeys(defined_names(body), (node, body)))

    @cached_property
    def dialect(self) -> Dialect:
        return Dialect.of(self.model, self._libraries)

    @cached_property
    def live(self) -> set[int]:
        """The nodes on which an output depends."""
        names = self.upstream(it.name for it in self.graph.output)
        return {self.producers[name] for name in names if name in self.producers}

    def upstream(self, names: Iterable[str], by_value: bool = False) -> frozenset[str]:
        """The names, and all that it takes to compute them. A subgraph is taken whole."""
        key = frozenset(names), by_value
        if key not in self._slices:
            if len(self._slices) == _MOST_SLICES:
                self._slices.clear()
            self._slices[key] = self._upstream(*key)
        return self._slices[key]

    def _upstream(self, names: Iterable[str], by_value: bool) -> frozenset[str]:
        found, pending = set[str](), set(names) - {""}
        while pending:
            nodes = self.ancestors(pending, found, reads_values if by_value else None)
            read = (it for it in nodes if not by_value or reads_values(self.nodes[it]))
            found |= pending.union(*(self.reads[at] for at in read))
            if not self.owners:
                break
            around = {result_of(self.owners[it][0]) for it in found if it in self.owners}
            bodies = (body for at in nodes for body in subgraphs(self.nodes[at]))
            pending = around.union(it.name for body in bodies for it in body.output) - found
        return frozenset(found)

    def outermost(self, name: str) -> str:
        """For a tensor of a subgraph, the result of the main graph's node that holds it."""
        return self.outermost(result_of(self.owners[name][0])) if name in self.owners else name

    def operands(self, name: str, passes: Callable[[NodeProto, int], bool]) -> Iterator[Operand]:
        """Where a name is read, and the results of each reader that `passes`."""
        pending, seen = [name], {name, ""}
        while pending:
            current = pending.pop()
            onward = list(self._aliases.get(current, ()))
            for node in (self.nodes[at] for at in self.readers[current]):
                for position in (n for n, it in enumerate(node.input) if it == current):
                    yield node, position
                    onward += node.output if passes(node, position) else ()
            pending.extend(it for it in dict.fromkeys(onward) if it not in seen)
            seen.update(onward)

    @cached_property
    def _aliases(self) -> dict[str, list[str]]:
        """The names that a value takes as it enters or leaves a subgraph."""
        aliases = defaultdict(list)
        for node in self.nodes if self.owners else ():
            for body in subgraphs(node):
                for outer, inner in zip(node.input, body.input, strict=False):
                    aliases[outer].append(inner.name)
                for inner, outer in zip(reversed(body.output), reversed(node.output), strict=False):
                    aliases[inner.name].append(outer)
        return aliases

    @cached_property
    def fixed(self) -> set[str]:
        """The tensors that follow from constants alone."""
        return self._following_from_constants(with_shapes=False)

    @cached_property
    def steady(self) -> set[str]:
        """The tensors that follow from constants and shapes."""
        return self._following_from_constants(with_shapes=True)

    def _following_from_constants(self, with_shapes: bool) -> set[str]:
        names = {"", *self.constants, *(self.steady_inputs if with_shapes else ())}
        names.update(it.values.name for graph in self.graphs for it in graph.sparse_initializer)
        for at in self.order:
            node = self.nodes[at]
            if with_shapes and operator_of(node).measures:
                names.update(node.output)
            elif names.issuperset(self.reads[at]):
                inner = (it for body in subgraphs(node) for it in all_nodes(body))
                names.update(() if any(map(is_random, (node, *inner))) else node.output)
        return names

    @cached_property
    def sized_by_values(self) -> set[str]:
        """The tensors behind a node whose result's shape depends on values, as NonZero's does."""
        names = set(self.inputs_sized_by_values)
        for node in self.nodes:
            varying = (at for at, it in enumerate(node.input) if it not in self.steady)
            if any(sets_size(node, at) for at in varying):
                names.update(node.output)
        return names.union(*(self.nodes[at].output for at in self.descendants(names)))

    @cached_property
    def only_measured(self) -> set[str]:
        """The results of elementwise nodes, where no more than their shapes is ever read."""
        outputs, names = {it.name for graph in self.graphs for it in graph.output}, set[str]()
        for node in (self.nodes[at] for at in reversed(self.order)):
            if is_elementwise(node) and outputs.isdisjoint(node.output):
                readers = (self.nodes[at] for it in node.output for at in self.readers[it])
                if all(not reads_values(it) or result_of(it) in names for it in readers):
                    names.update(node.output)
        return names

    def value(self, name: str) -> Array | None:
        """A small tensor that is stored, or that follows from small constants."""
        if name not in self._values:
            self._values[name] = None
            if (tensor := self.constants.get(name)) is not None:
                if prod(tensor.dims) <= SMALL_CONSTANT:
                    self._values[name] = files.tensor_array(tensor)
            elif name in self.fixed and name in self.producers:
                for at in sorted(
                    self.ancestors([name], self.constants), key=self.ranks.__getitem__
                ):
                    self._fold(self.nodes[at])
        return self._values[name]

    def constant(self, name: str) -> Array | None:
        """The same, or a stored tensor of any size."""
        stored = self.constants.get(name)
        return self.value(name) if stored is None else files.tensor_array(stored)

    @cached_property
    def ranks(self) -> dict[int, int]:
        return {at: rank for rank, at in enumerate(self.order)}

    def _fold(self, node: NodeProto) -> None:
        if any(self._values.get(name) is not None for name in node.output):
            return
        operation = Operation(node, self.dialect)
        self._values.update(dict.fromkeys(operation.outputs))
        operands = [self.value(name) if name else None for name in operation.inputs]
        if all(it is not None for it, name in zip(operands, operation.inputs, strict=True) if name):
            with may_fail():
                for name, result in zip(operation.outputs, operation(operands), strict=True):
                    if getattr(result, "size", SMALL_CONSTANT + 1) <= SMALL_CONSTANT:
                        self._values[name] = result

    @cached_property
    def computes_in_half(self) -> bool:
        """Whether any tensor is a 16-bit float."""
        types = {innermost(it.type).tensor_type.elem_type for it in self.graph.input}
        types.update(it.data_type for it in self.constants.values())
        for attribute in (it for node in self.nodes for it in node.attribute):
            types.add(attribute.i if attribute.name in TYPE_ATTRIBUTES else attribute.t.data_type)
        return not types.isdisjoint(_HALVES)

    def shape(self, name: str) -> Sequence[Dimension]:
        """Empty where it is unknown."""
        if name in self.constants:
            return list(self.constants[name].dims)
        return self._inferred_shapes.get(name, ())

    @cached_property
    def _inferred_shapes(self) -> dict[str, Sequence[Dimension]]:
        model = deepcopy(self.model)
        for value in fed_inputs(model.graph):
            for axis, symbol in symbols_of(value).items():
                innermost(value.type).tensor_type.shape.dim[axis].dim_param = symbol
        with suppress(shape_inference.InferenceError, ValueError, RuntimeError):
            model = shape_inference.infer_shapes(model)
        return {
            value.name: dimensions(value.type) or ()
            for graph in all_graphs(model.graph)
            for value in (*graph.value_info, *graph.output, *graph.input)
        }
