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
from onnx import checker, helper, numpy_helper, shape_inference

from onnx_conformance.oracle.budget import BYTES_PER_NODE
from onnx_conformance.oracle.execution.arrays import Array, leaves
from onnx_conformance.oracle.execution.crashes import RunFailed, may_fail
from onnx_conformance.oracle.execution.dataflow import SMALL_CONSTANT
from onnx_conformance.oracle.execution.interpreter import TooManyTurns
from onnx_conformance.oracle.execution.kernels import Operation, Values
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.dictionary import FEW_ELEMENTS
from onnx_conformance.oracle.inputs.roles import SIZING
from onnx_conformance.oracle.operators import use_of
from onnx_conformance.oracle.settings import Feed
from onnx_conformance.protos.declarations import dimensions
from onnx_conformance.protos.schemas import find_schema
from onnx_conformance.protos.walk import opset_of

_SMALL_PRODUCT = 2**16  # No result of operands whose sizes multiply to less is worth inferring.
_UNKNOWN = object()
_INFERENCE_ERRORS = (
    shape_inference.InferenceError,
    checker.ValidationError,
    RuntimeError,
    ValueError,
)

Seen = dict[str, list[Array]]
"""The watched tensors: no value for one that was not reached, several for one in a loop."""


class _TooLarge(Exception):
    pass


@dataclass
class Observation:
    footprint: int = 0
    """The bytes of the results that were counted."""
    is_too_large: bool = False
    work: float = 0
    seen: Seen = field(default_factory=lambda: defaultdict(list))


class DryRun:
    def __init__(
        self, runner: Runner, watched: Collection[str] = (), measured: Collection[str] = ()
    ) -> None:
        """With tensors to watch, or just to measure, only what leads to them is run or counted."""
        self._runner, flow = runner, runner.flow
        self._opset = opset_of(runner.inlined)
        self._watched = {*watched, *measured}
        self._computed = flow.upstream(watched, by_value=True)
        self._needed = flow.upstream(self._watched) if self._watched else None

    def __call__(self, feed: Feed, most_bytes: float = inf) -> Observation:
        self._found, self._most_bytes = Observation(), most_bytes
        try:
            with suppress(_TooLarge), self._runner.analysis(feed):
                self._runner.interpreter.watch(feed, self._observe, self._apply, self._needed)
        except RunFailed as failure:
            self._found.is_too_large = isinstance(failure, TooManyTurns)
        return self._found

    def _observe(self, name: str, value: Any) -> None:
        if name in self._watched and isinstance(value, np.ndarray | list):
            self._found.seen[name].append(value)  # type: ignore[arg-type]

    def _apply(self, operation: Operation, operands: Values) -> Values:
        self._found.work += 1
        stand_ins = self._stand_ins(operation, operands)
        is_large = any(it.size > SMALL_CONSTANT for it in stand_ins or ())
        is_skipped = is_large and self._computed.isdisjoint(operation.outputs)
        if self._needed is None or not is_skipped:
            self._charge([*(stand_ins or ()), *_hidden_scores(operation, operands)])
        if stand_ins and is_skipped:
            return stand_ins
        results = _as_far_as_possible(operation, operands)
        made = [leaf for _, leaf in leaves(results) if isinstance(leaf, np.ndarray)]
        self._found.work += sum(leaf.nbytes for leaf in made) / BYTES_PER_NODE
        self._charge([] if stand_ins else made)
        return results

    def _charge(self, tensors: list[Array]) -> None:
        self._found.footprint += sum(tensor.nbytes for tensor in tensors)
        if self._found.footprint > self._most_bytes:
            self._found.is_too_large = True
            raise _TooLarge

    def _stand_ins(self, operation: Operation, operands: Values) -> Values | None:
        """None where the results are surely small, or their shapes cannot be inferred."""
        node = operation.node
        arrays = {n: v for n, v in zip(operation.inputs, operands, strict=True) if n}
        if not all(isinstance(value, np.ndarray) for value in arrays.values()):
            return None
        is_small = prod(max(value.size, 1) for value in arrays.values()) <= _SMALL_PRODUCT
        counts = (it for at, it in enumerate(operands) if use_of(node, at) in SIZING)
        if is_small and all(it is None or np.all(np.abs(it) <= 8) for it in counts):
            return None
        if (schema := find_schema(node.op_type, self._opset, node.domain)) is None:
            return None
        types = {
            name: helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(it.dtype), it.shape)
            for name, it in arrays.items()
        }
        data = {
            n: numpy_helper.from_array(it) for n, it in arrays.items() if it.size <= FEW_ELEMENTS
        }
        try:
            inferred = shape_inference.infer_node_outputs(schema, node, types, data)
        except _INFERENCE_ERRORS:
            return None
        stand_ins = [_stand_in(inferred.get(name)) for name in operation.outputs]
        return None if any(it is None for it in stand_ins) else stand_ins


def examples_of(runner: Runner, feed: Feed) -> dict[str, Any]:
    """The first value of each tensor, as far as the model can be followed."""
    values: dict[str, Any] = {}
    with suppress(RunFailed), runner.analysis(feed):
        runner.interpreter.watch(feed, values.setdefault, _as_far_as_possible)
    return {name: it for name, it in values.items() if it is not _UNKNOWN}


def _as_far_as_possible(operation: Operation, operands: Values) -> Values:
    """A node that fails does not end a run, since others may not depend on it."""
    if all(operand is not _UNKNOWN for operand in operands):
        with may_fail():
            return operation([filled(operand) for operand in operands])
    return [_UNKNOWN] * len(operation.outputs)


def _stand_in(kind: Any) -> Array | None:
    is_tensor = kind is not None and kind.HasField("tensor_type") and kind.tensor_type.elem_type
    shape: Any = dimensions(kind) if is_tensor else None
    if shape is None or not all(isinstance(it, int) for it in shape):
        return None
    if prod(shape) >= 2**59:  # numpy cannot even describe it.
        shape = [2**59]
    dtype = helper.tensor_dtype_to_np_dtype(kind.tensor_type.elem_type)
    return np.broadcast_to(np.array("" if dtype.hasobject else 0, dtype), tuple(shape))


def filled(value: Any) -> Any:
    """Fresh zeros take no memory until they are read, which Shape never does."""
    is_stand_in = isinstance(value, np.ndarray) and value.size > 1 and not any(value.strides)
    return (
        np.zeros(value.shape, value.dtype) if is_stand_in and not value.dtype.hasobject else value
    )


def _hidden_scores(operation: Operation, operands: Values) -> list[Array]:
    """A fused attention holds a score for each head, query and key, but gives none out."""
    if not operation.op_type.endswith("Attention") or np.ndim(operands[0]) < 3:
        return []
    counts = (a.i for a in operation.node.attribute if a.name in ("num_heads", "q_num_heads"))
    keys = max(np.shape(value)[-2] for value in operands if np.ndim(value) >= 3)
    return [np.broadcast_to(np.float32(0), (next(counts, 1), *operands[0].shape[:-1], keys))]
