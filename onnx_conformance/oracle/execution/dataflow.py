"""Who reads and writes each name in a model, across subgraphs."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from math import isfinite, prod

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, numpy_helper, shape_inference

from onnx_conformance import files
from onnx_conformance.protos.declarations import Dimension, dimensions
from onnx_conformance.protos.walk import all_graphs, all_nodes, subgraphs

Use = tuple[NodeProto, int]
"""A node, and the position at which it reads a name."""

_SMALL_CONSTANT = 8
_WITH_SUBGRAPHS = frozenset({"If", "Loop", "Scan", "SequenceMap"})
_MOVE_FIRST_OPERAND = frozenset(
    {"Cast", "CastLike", "Expand", "Flatten", "Gather", "Identity", "Reshape", "Slice", "Split"}
    | {"Squeeze", "Tile", "Transpose", "Unsqueeze", "DequantizeLinear"}
)


def moves_values(node: NodeProto, position: int) -> bool:
    """Whether the node's output holds the same numbers as this operand."""
    return node.op_type == "Concat" or (position == 0 and node.op_type in _MOVE_FIRST_OPERAND)


class Dataflow:
    def __init__(self, model: ModelProto) -> None:
        self._model = model
        self.nodes: Sequence[NodeProto] = model.graph.node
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

    def reach(self, name: str, passes: Callable[[NodeProto, int], bool]) -> Iterator[Use]:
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

    def numbers(self, name: str) -> list[float]:
        """The finite values of a small numeric constant; none for anything else."""
        tensor = self.constants.get(self.origin(name))
        if tensor is None or tensor.data_type == TensorProto.STRING:
            return []
        if prod(tensor.dims) > _SMALL_CONSTANT:
            return []
        return list(filter(isfinite, map(float, files.tensor_array(tensor).flat)))

    def shape(self, name: str) -> Sequence[Dimension]:
        """Empty where it is unknown."""
        if name in self.constants:
            return list(self.constants[name].dims)
        return self._inferred_shapes.get(name, ())

    @cached_property
    def _inferred_shapes(self) -> dict[str, Sequence[Dimension]]:
        model = self._model
        with suppress(Exception):
            model = shape_inference.infer_shapes(model)
        return {
            value.name: dimensions(value.type) or ()
            for graph in all_graphs(model.graph)
            for value in (*graph.input, *graph.value_info, *graph.output)
        }
