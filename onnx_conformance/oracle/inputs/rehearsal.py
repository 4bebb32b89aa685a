"""Runs a model node by node at little cost: to size what it would allocate, or to watch a tensor.

Before a node runs, the shapes of its results are inferred from its real operands. A large result
that nobody watches is never computed, and a stand-in that takes no memory carries its shape on.
"""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf, prod
from typing import Any

import numpy as np
from onnx import helper, numpy_helper, shape_inference

from onnx_conformance.oracle.execution.arrays import Array, leaves
from onnx_conformance.oracle.execution.crashes import RunFailed, may_fail
from onnx_conformance.oracle.execution.dataflow import reads_values
from onnx_conformance.oracle.execution.kernels import Operation, Values
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.roles import COUNTING
from onnx_conformance.oracle.settings import Feed
from onnx_conformance.protos.declarations import dimensions
from onnx_conformance.protos.schemas import find_schema
from onnx_conformance.protos.walk import opset_of

_SMALL_RESULT = 4096
_SMALL_PRODUCT = 2**16
_SHAPE_OPERAND = 16
_BYTES_PER_STEP = 50_000  # Writing so many takes about as long as starting a node.
_MOST_NODES_IN_LOOPS = 3000
_STEPS_PER_SKIP = 0.05
_CONTROL_FLOW = ("If", "Loop", "Scan")
_UNKNOWN = object()


@dataclass
class Rehearsal:
    footprint: int = 0
    """The bytes of all results together, which is what an analysis of a difference holds."""
    is_too_large: bool = False
    steps: float = 0
    """The work that it took, in nodes started."""
    seen: dict[str, list[Array]] = field(default_factory=lambda: defaultdict(list))
    """The watched tensors: none for one that was not reached, several for one in a loop."""


class Rehearser:
    def __init__(
        self, runner: Runner, watched: Collection[str] = (), measured: Collection[str] = ()
    ) -> None:
        """With tensors to watch, or just to measure, only what leads to them is run."""
        self._runner, flow = runner, runner.flow
        self._opset = opset_of(runner.inlined)
        self._watched = {*watched, *measured}
        steering = [n for node in flow.nodes if node.op_type in _CONTROL_FLOW for n in node.input]
        self._computed = flow.upstream(watched, reads_values)
        self._needed = flow.upstream([*self._watched, *steering]) if self._watched else None
        self._most_nodes = _MOST_NODES_IN_LOOPS + len(flow.nodes)

    def run(self, feed: Feed, most_bytes: float = inf) -> Rehearsal:
        self._rehearsal, self._most_bytes = Rehearsal(), most_bytes
        self._nodes_left = self._most_nodes if most_bytes < inf else inf
        self._watch(feed.keys(), feed.values())
        with suppress(RunFailed), self._runner.analysis(feed):
            self._runner.interpreter.run(feed, self._apply)
        return self._rehearsal

    def _apply(self, operation: Operation, operands: Values) -> Values:
        """A node that fails does not end the rehearsal, since onnxruntime may run others first."""
        self._watch(operation.inputs, operands)
        results: Values = [_UNKNOWN] * len(operation.outputs)
        is_needed = self._needed is None or not self._needed.isdisjoint(operation.outputs)
        if not is_needed or any(operand is _UNKNOWN for operand in operands):
            self._rehearsal.steps += _STEPS_PER_SKIP
            return results
        self._rehearsal.steps += 1
        self._nodes_left -= 1
        stand_ins = self._stand_ins(operation, operands)
        self._charge([*(stand_ins or ()), *_hidden_scores(operation, operands)])
        is_large = any(it.size > _SMALL_RESULT for it in stand_ins or ())
        if stand_ins and is_large and self._computed.isdisjoint(operation.outputs):
            self._watch(operation.outputs, stand_ins)
            return stand_ins
        with may_fail():
            results = operation([_filled(operand) for operand in operands])
        made = [leaf for _, leaf in leaves(results) if isinstance(leaf, np.ndarray)]
        self._rehearsal.steps += sum(leaf.nbytes for leaf in made) / _BYTES_PER_STEP
        self._charge([] if stand_ins else made)
        self._watch(operation.outputs, results)
        return results

    def _charge(self, tensors: list[Array]) -> None:
        rehearsal = self._rehearsal
        rehearsal.footprint += sum(tensor.nbytes for tensor in tensors)
        if rehearsal.footprint > self._most_bytes or self._nodes_left < 0:
            rehearsal.is_too_large = True
            raise RunFailed("it is too large")

    def _watch(self, names: Collection[str], values: Collection[Any]) -> None:
        for name, value in zip(names, values, strict=True):
            if name in self._watched and isinstance(value, np.ndarray):
                seen = self._rehearsal.seen[name]
                if not seen or seen[-1] is not value:
                    seen.append(value)

    def _stand_ins(self, operation: Operation, operands: Values) -> Values | None:
        """None where the results are surely small, or their shapes cannot be inferred."""
        node = operation.node
        arrays = {n: v for n, v in zip(operation.inputs, operands, strict=True) if n}
        if not all(isinstance(value, np.ndarray) for value in arrays.values()):
            return None
        is_small = prod(max(value.size, 1) for value in arrays.values()) <= _SMALL_PRODUCT
        schema = find_schema(node.op_type, self._opset, node.domain)
        if schema is None or (is_small and node.op_type not in COUNTING):
            return None
        with may_fail():
            types = {
                name: helper.make_tensor_type_proto(
                    helper.np_dtype_to_tensor_dtype(value.dtype), value.shape
                )
                for name, value in arrays.items()
            }
            small = {name: it for name, it in arrays.items() if it.size <= _SHAPE_OPERAND}
            data = {name: numpy_helper.from_array(value) for name, value in small.items()}
            inferred = shape_inference.infer_node_outputs(schema, node, types, data)
            return [_stand_in(inferred[name]) for name in operation.outputs]
        return None


def _stand_in(kind: Any) -> Array:
    """Raises where a size is unknown."""
    shape: Any = dimensions(kind)
    dtype = helper.tensor_dtype_to_np_dtype(kind.tensor_type.elem_type)
    return np.broadcast_to(np.zeros((), dtype), tuple(shape))


def _filled(value: Any) -> Any:
    """Fresh zeros take no memory until they are read, which Shape never does."""
    is_stand_in = isinstance(value, np.ndarray) and value.size > 1 and not any(value.strides)
    return np.zeros(value.shape, value.dtype) if is_stand_in else value


def _hidden_scores(operation: Operation, operands: Values) -> list[Array]:
    """A fused attention holds a score for each head, query and key, but gives none out."""
    if not operation.op_type.endswith("Attention") or np.ndim(operands[0]) < 3:
        return []
    counts = (a.i for a in operation.node.attribute if a.name in ("num_heads", "q_num_heads"))
    keys = max(np.shape(value)[-2] for value in operands if np.ndim(value) >= 3)
    return [np.broadcast_to(np.float32(0), (next(counts, 1), *operands[0].shape[:-1], keys))]
