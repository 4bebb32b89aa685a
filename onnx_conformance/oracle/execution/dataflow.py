"""Who reads and writes each name in a model, across subgraphs."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from math import isfinite, prod
from typing import Any
from zlib import crc32

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, numpy_helper, shape_inference

from onnx_conformance import files
from onnx_conformance.protos.declarations import Dimension, dimensions, fed_inputs, innermost
from onnx_conformance.protos.walk import all_graphs, all_nodes, subgraphs

Use = tuple[NodeProto, int]
"""A node, and the position at which it reads a name."""
Passes = Callable[[NodeProto, int], bool]
"""Whether a walk goes through a node at this operand."""

_SMALL_CONSTANT = 8
_WITH_SUBGRAPHS = frozenset({"If", "Loop", "Scan", "SequenceMap"})
_MOVE_FIRST_OPERAND = frozenset(
    {"Cast", "CastLike", "Expand", "Flatten", "Gather", "Identity", "Reshape", "Slice", "Split"}
    | {"Squeeze", "Tile", "Transpose", "Unsqueeze", "DequantizeLinear"}
)


def moves_values(node: NodeProto, position: int) -> bool:
    """Whether the node's output holds the same numbers as this operand."""
    return node.op_type == "Concat" or (position == 0 and node.op_type in _MOVE_FIRST_OPERAND)


def reads_values(node: NodeProto, position: int) -> bool:
    """Whether more than the operand's shape and type count."""
    return node.op_type not in ("Shape", "Size") and (node.op_type, position) != ("CastLike", 1)


def named_dimensions(value: ValueInfoProto) -> list[int | str] | None:
    """An anonymous size is named after its input and axis."""
    dims = dimensions(value.type)
    if dims is None:
        return None
    return [f"{value.name}:{axis}" if dim is None else dim for axis, dim in enumerate(dims)]


def digest_of(tensor: TensorProto) -> Hashable:
    """Equal for tensors with the same values, however they are stored."""
    if tensor.HasField("raw_data"):
        return tensor.data_type, *tensor.dims, crc32(tensor.raw_data)
    values = files.tensor_array(tensor).ravel()
    content = tuple(values) if values.dtype.hasobject else crc32(values.view(np.uint8).data)
    return tensor.data_type, *tensor.dims, content


class Dataflow:
    def __init__(self, model: ModelProto) -> None:
        self._model = model
        self._digests: dict[str, Hashable] = {}
        self.nodes: Sequence[NodeProto] = list(model.graph.node)
        self.operators = {node.op_type for node in self.nodes}
        if self.operators & _WITH_SUBGRAPHS:
            self.nodes = list(all_nodes(model.graph))
            self.operators = {node.op_type for node in self.nodes}

    @cached_property
    def producers(self) -> dict[str, NodeProto]:
        return {name: node for node in self.nodes for name in node.output}

    @cached_property
    def _uses(self) -> dict[str, list[Use]]:
        uses = defaultdict(list)
        for node in self.nodes:
            for position, name in enumerate(node.input):
                uses[name].append((node, position))
        return uses

    @cached_property
    def _aliases(self) -> dict[str, list[str]]:
        """The names that a value takes as it enters or leaves a subgraph."""
        aliases = defaultdict(list)
        for node in self.nodes:
            for body in subgraphs(node) if node.op_type in _WITH_SUBGRAPHS else ():
                for outer, inner in zip(node.input, body.input, strict=False):
                    aliases[outer].append(inner.name)
                for inner, outer in zip(reversed(body.output), reversed(node.output), strict=False):
                    aliases[inner.name].append(outer)
        return aliases

    def reach(self, name: str, passes: Passes) -> Iterator[Use]:
        """The uses of a name, and of the outputs of each use that `passes`."""
        pending, seen = [name], {name, ""}
        while pending:
            current = pending.pop()
            onward = list(self._aliases.get(current, ()))
            for node, position in self._uses.get(current, ()):
                yield node, position
                if passes(node, position):
                    onward.extend(node.output)
            pending.extend(output for output in onward if output not in seen)
            seen.update(onward)

    @cached_property
    def _former_names(self) -> dict[str, list[str]]:
        former = defaultdict(list)
        for name, aliases in self._aliases.items():
            for alias in aliases:
                former[alias].append(name)
        return former

    def upstream(self, names: Iterable[str], passes: Passes = lambda *_: True) -> set[str]:
        """The names, and all that they are computed from by operands that `passes`."""
        seen = set(names)
        pending = list(seen)
        while pending:
            current = pending.pop()
            earlier = list(self._former_names.get(current, ()))
            if (node := self.producers.get(current)) is not None:
                earlier += [name for at, name in enumerate(node.input) if passes(node, at)]
            pending.extend(name for name in earlier if name not in seen)
            seen.update(earlier)
        return seen - {""}

    @cached_property
    def live(self) -> set[str]:
        """The names on which an output depends."""
        return self.upstream(value.name for value in self._model.graph.output)

    def branches_around(self, node: NodeProto) -> list[NodeProto]:
        """The Ifs in whose branches a node lies, from the outermost."""
        return self._branches.get(id(node), [])

    @cached_property
    def _branches(self) -> dict[int, list[NodeProto]]:
        around = defaultdict(list)
        for node in (node for node in self.nodes if node.op_type == "If"):
            for inner in (inner for body in subgraphs(node) for inner in all_nodes(body)):
                around[id(inner)].append(node)
        return around

    def origin(self, name: str) -> str:
        """Where a name's numbers come from, behind any reshapes and casts."""
        for _ in self.nodes:  # A broken graph may hold a cycle.
            node = self.producers.get(name)
            if node is None or node.op_type not in _MOVE_FIRST_OPERAND:
                break
            name = node.input[0]
        return name

    @cached_property
    def constants(self) -> dict[str, TensorProto]:
        graph = self._model.graph
        graphs = all_graphs(graph) if self.operators & _WITH_SUBGRAPHS else [graph]
        found = {tensor.name: tensor for graph in graphs for tensor in graph.initializer}
        for node in self.nodes if "Constant" in self.operators else ():
            if node.op_type == "Constant" and node.attribute and node.output:
                value = node.attribute[0]
                if value.name == "value":
                    found[node.output[0]] = value.t
                elif value.name in ("value_int", "value_ints", "value_float", "value_floats"):
                    single = [value.i if value.name == "value_int" else value.f]
                    numbers = [*value.ints, *value.floats] or single
                    found[node.output[0]] = numpy_helper.from_array(np.array(numbers))
        return found

    def digest(self, name: str) -> Hashable:
        """None for what is not a constant."""
        if name not in self._digests and name in self.constants:
            self._digests[name] = digest_of(self.constants[name])
        return self._digests.get(name)

    def elements(self, name: str, most: int = _SMALL_CONSTANT) -> list[Any]:
        """The elements of a constant that has at most so many; none for anything else."""
        tensor = self.constants.get(self.origin(name))
        if tensor is None or prod(tensor.dims) > most:
            return []
        return list(files.tensor_array(tensor).ravel().tolist())

    def numbers(self, name: str) -> list[float]:
        """The finite values of a small numeric constant."""
        return [it for it in self.elements(name) if not isinstance(it, str) and isfinite(it)]

    def shape(self, name: str) -> Sequence[Dimension]:
        """Empty where it is unknown."""
        if name in self.constants:
            return list(self.constants[name].dims)
        return self._inferred_shapes.get(name, ())

    @cached_property
    def _inferred_shapes(self) -> dict[str, Sequence[Dimension]]:
        model = deepcopy(self._model)
        for value in fed_inputs(model.graph):
            declared = innermost(value.type).tensor_type.shape.dim
            for dim, size in zip(declared, named_dimensions(value) or (), strict=True):
                if isinstance(size, str):
                    dim.dim_param = size
        with suppress(Exception):
            model = shape_inference.infer_shapes(model)
        return {
            value.name: dimensions(value.type) or ()
            for graph in all_graphs(model.graph)
            for value in (*graph.value_info, *graph.output, *graph.input)
        }
