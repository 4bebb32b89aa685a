"""Runs a model node by node, so that its arithmetic can be watched and altered.

If, Loop and Scan are followed here. A run leaves a trace: a flat list of the steps taken.
"""

from collections import ChainMap
from collections.abc import Callable, Iterable, MutableMapping, Sequence, Set
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper

from onnx_conformance import files
from onnx_conformance.files.external import mapped_array
from onnx_conformance.oracle.execution.crashes import RunFailed
from onnx_conformance.oracle.execution.kernels import Dialect, Operation, Values
from onnx_conformance.oracle.operators import is_random
from onnx_conformance.oracle.settings import Feed
from onnx_conformance.protos.index import GraphIndex
from onnx_conformance.protos.walk import STANDARD_DOMAINS

Arithmetic = Callable[[Operation, Values], Values]
Observer = Callable[[str, Any], object]
_MOST_LOOPED_STEPS = 10_000  # About a quarter of a second, and an analysis takes dozens of runs.


class TooManyTurns(RunFailed):
    """The loops run too long to be followed node by node."""


@dataclass(eq=False, slots=True)
class TracedTensor:
    name: str
    stored: Any
    is_steady: bool = False

    @property
    def value(self) -> Any:
        """A weight that stayed on disk is mapped at each use, so that only one is in memory."""
        stored = self.stored
        return mapped_array(stored) if isinstance(stored, TensorProto) else stored


@dataclass(eq=False, slots=True)
class Step:
    operation: Operation
    inputs: list[TracedTensor]
    outputs: list[TracedTensor]


@dataclass
class Trace:
    steps: list[Step] = field(default_factory=list)
    inputs: list[TracedTensor] = field(default_factory=list)
    outputs: list[TracedTensor] = field(default_factory=list)

    @property
    def results(self) -> Values:
        return [tensor.value for tensor in self.outputs]


Bindings = MutableMapping[str, TracedTensor]
_ABSENT = TracedTensor("", None, is_steady=True)


class Body:
    """A graph, prepared for running."""

    def __init__(self, graph: GraphProto, dialect: Dialect, varying: set[str]) -> None:
        self.inputs = [value.name for value in graph.input]
        self.outputs = [value.name for value in graph.output]
        self.constants = {
            tensor.name: _constant(tensor.name, tensor) for tensor in graph.initializer
        }
        self.operations: list[Operation] = []
        self.bodies: dict[Operation, dict[str, Body]] = {}
        varying.update(name for name in self.inputs if name not in self.constants)
        sparse = [
            helper.make_node("Constant", [], [tensor.values.name], sparse_value=tensor)
            for tensor in graph.sparse_initializer
        ]
        index = GraphIndex(graph)  # onnxruntime accepts nodes in any order.
        for node in (*sparse, *(index.nodes[at] for at in index.order)):
            if any(node.output):
                self._add(Operation(node, dialect), varying)
        kept = {"", *self.outputs}
        self.last_readers = {
            name: it for it in self.operations for name in it.inputs if name not in kept
        }

    def _add(self, operation: Operation, varying: set[str]) -> None:
        node = operation.node
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            self.constants[node.output[0]] = _constant(node.output[0], node.attribute[0].t)
            return
        operation.constants = self.constants
        operation.is_steady = operation.operator.measures or (
            varying.isdisjoint(operation.inputs) and not is_random(node)
        )
        if not operation.is_steady:
            varying.update(operation.outputs)
        if node.op_type in ("If", "Loop", "Scan") and node.domain in STANDARD_DOMAINS:
            graphs = (attribute for attribute in node.attribute if attribute.HasField("g"))
            self.bodies[operation] = {a.name: Body(a.g, operation.dialect, varying) for a in graphs}
        self.operations.append(operation)


def _constant(name: str, tensor: TensorProto) -> TracedTensor:
    return TracedTensor(
        name, tensor if files.is_external(tensor) else files.tensor_array(tensor), True
    )


class Interpreter:
    def __init__(self, model: ModelProto, libraries: Sequence[str]) -> None:
        self._body = Body(model.graph, Dialect.of(model, libraries), set())

    def run(self, feed: Feed, arithmetic: Arithmetic = Operation.__call__) -> Trace:
        return self._start(feed, _Run(arithmetic, steps=[]))

    def results(self, feed: Feed, arithmetic: Arithmetic = Operation.__call__) -> Values:
        """The outputs alone. Each intermediate is freed after its last use."""
        return self._start(feed, _Run(arithmetic)).results

    def watch(
        self,
        feed: Feed,
        observe: Observer,
        arithmetic: Arithmetic = Operation.__call__,
        needed: Set[str] | None = None,
    ) -> None:
        """Show each input and result as it arises. Only the `needed` tensors are computed."""
        self._start(feed, _Run(arithmetic, observe=observe, needed=needed))

    def _start(self, feed: Feed, run: "_Run") -> Trace:
        body = self._body
        fed = [name for name in body.inputs if name in feed or name not in body.constants]
        inputs = {name: TracedTensor(name, feed.get(name)) for name in fed}
        outputs = run.body(body, {"": _ABSENT}, inputs)
        return Trace(run.steps or [], list(inputs.values()), outputs)


@dataclass
class _Run:
    arithmetic: Arithmetic
    steps: list[Step] | None = None
    observe: Observer | None = None
    needed: Set[str] | None = None
    looped_steps: int = 0

    def body(self, body: Body, outer: Bindings, arguments: Bindings) -> list[TracedTensor]:
        scope = ChainMap(dict(body.constants), outer)
        self._bind(scope, arguments.items())
        for operation in body.operations:
            if self.needed is not None and self.needed.isdisjoint(operation.outputs):
                continue
            inputs = [scope[name] for name in operation.inputs]
            if operation in body.bodies:
                outputs = self._control(operation, body.bodies[operation], inputs, scope)
            else:
                values = self.arithmetic(operation, [tensor.value for tensor in inputs])
                outputs = self._record(operation, inputs, values)
            self._bind(scope, ((tensor.name, tensor) for tensor in outputs))
            for name in operation.inputs:
                if body.last_readers.get(name) is operation:
                    scope.pop(name, None)
        return [scope.get(name, _ABSENT) for name in body.outputs]

    def _bind(self, scope: Bindings, tensors: Iterable[tuple[str, TracedTensor]]) -> None:
        for name, tensor in tensors:
            scope[name] = tensor
            if self.observe is not None:
                self.observe(name, tensor.value)

    def _record(
        self, operation: Operation, inputs: list[TracedTensor], values: Values
    ) -> list[TracedTensor]:
        named = zip(operation.outputs, values, strict=True)
        outputs = [TracedTensor(name, value, operation.is_steady) for name, value in named]
        if self.steps is not None:
            self.steps.append(Step(operation, inputs, outputs))
        return outputs

    def _link(
        self, owner: Operation, name: str, inputs: list[TracedTensor], function: Callable[..., Any]
    ) -> TracedTensor:
        """A step that carries values across the border of a subgraph."""
        node = helper.make_node(owner.op_type, [], [name], name=owner.node.name)
        link = Operation(node, owner.dialect, owner.is_steady, function)
        return self._record(link, inputs, link([tensor.value for tensor in inputs]))[0]

    def _control(
        self,
        operation: Operation,
        bodies: dict[str, Body],
        inputs: list[TracedTensor],
        scope: Bindings,
    ) -> list[TracedTensor]:
        node = operation.node
        inputs = inputs[: len(node.input)]
        scanned: list[list[TracedTensor]] = []
        if node.op_type == "If":
            branch = bodies["then_branch" if _scalar(inputs[0]) else "else_branch"]
            finals = self.body(branch, scope, {})
        elif node.op_type == "Loop":
            finals, scanned = self._loop(bodies["body"], inputs, scope)
        else:
            finals, scanned = self._scan(operation, bodies["body"], inputs, scope)
        outputs = [
            self._link(operation, name, [tensor], lambda value: value)
            for name, tensor in zip(node.output, finals, strict=False)
            if name
        ]
        for n, (name, slices) in enumerate(zip(node.output[len(finals) :], scanned, strict=False)):
            if name:
                axis = _entry(node, "scan_output_axes", n)
                ordered = slices[::-1] if _entry(node, "scan_output_directions", n) else slices
                outputs.append(self._link(operation, name, ordered, _stacker(axis)))
        return outputs

    def _count_turn(self, body: Body) -> None:
        self.looped_steps += len(body.operations) or 1
        if self.looped_steps > _MOST_LOOPED_STEPS:
            raise TooManyTurns("the loops take too many turns to be followed")

    def _loop(
        self, body: Body, inputs: list[TracedTensor], scope: Bindings
    ) -> tuple[list[TracedTensor], list[list[TracedTensor]]]:
        limit, condition, *state = inputs
        going = TracedTensor("", np.array(True)) if condition is _ABSENT else condition
        scanned: list[list[TracedTensor]] = [[] for _ in body.outputs[1 + len(state) :]]
        for turn in count() if limit is _ABSENT else range(_scalar(limit)):
            if not _scalar(going):
                break
            self._count_turn(body)
            arguments = (TracedTensor("", np.array(turn, np.int64)), going, *state)
            going, *results = self.body(body, scope, dict(zip(body.inputs, arguments, strict=True)))
            state = _split_results(results, len(state), scanned)
        return state, scanned

    def _scan(
        self, operation: Operation, body: Body, inputs: list[TracedTensor], scope: Bindings
    ) -> tuple[list[TracedTensor], list[list[TracedTensor]]]:
        node = operation.node
        carried = len(inputs) - helper.get_node_attr_value(node, "num_scan_inputs")
        state, series = inputs[:carried], inputs[carried:]
        scanned: list[list[TracedTensor]] = [[] for _ in body.outputs[carried:]]
        for turn in range(_array(series[0]).shape[_entry(node, "scan_input_axes", 0)]):
            self._count_turn(body)
            slices = [
                self._link(operation, body.inputs[carried + n], [tensor], _slicer(node, n, turn))
                for n, tensor in enumerate(series)
            ]
            arguments = dict(zip(body.inputs, (*state, *slices), strict=True))
            state = _split_results(self.body(body, scope, arguments), carried, scanned)
        return state, scanned


def _split_results(
    results: list[TracedTensor], carried: int, scanned: list[list[TracedTensor]]
) -> list[TracedTensor]:
    for slices, result in zip(scanned, results[carried:], strict=True):
        slices.append(result)
    return results[:carried]


def _array(tensor: TracedTensor) -> Any:
    if not isinstance(tensor.value, np.ndarray):
        raise RunFailed(f"tensor {tensor.name} has no value")
    return tensor.value


def _scalar(tensor: TracedTensor) -> Any:
    if _array(tensor).size != 1:
        raise RunFailed(f"tensor {tensor.name} is not one number")
    return tensor.value.item()


def _entry(node: NodeProto, attribute: str, position: int) -> int:
    return next((a.ints[position] for a in node.attribute if a.name == attribute and a.ints), 0)


def _stacker(axis: int) -> Callable[..., Any]:
    return lambda *slices: np.stack(slices, axis) if slices else np.zeros(0, np.float32)


def _slicer(node: NodeProto, position: int, turn: int) -> Callable[..., Any]:
    index = -1 - turn if _entry(node, "scan_input_directions", position) else turn
    axis = _entry(node, "scan_input_axes", position)
    return lambda series: np.asarray(np.take(series, index, axis))
