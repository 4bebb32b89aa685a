"""Runs single nodes in onnxruntime."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TypeProto, helper, numpy_helper

from onnx_conformance.oracle.execution.arrays import DType
from onnx_conformance.oracle.execution.crashes import RunFailed, refusal
from onnx_conformance.oracle.execution.runtime import RuntimeSession
from onnx_conformance.oracle.operators import Operator, is_random, needs_shapes, operator_of
from onnx_conformance.protos.walk import captured_names

Values = list[Any]
_Signature = tuple[tuple[bool, DType, tuple[int, ...] | None] | None, ...]
_LOWEST_IR_VERSION = 4
_LARGEST_SHARED_NODE = 4096  # Bytes; a cache of larger nodes would hold their tables.
PREPACKING = frozenset({"MatMulNBits"})
"""These compute otherwise where their weights are constant."""

# Absent values and empty sequences carry no type that a one-node model could declare.
_IN_PYTHON: dict[str, Callable[..., Any]] = {
    "Identity": lambda value: value,
    "Optional": lambda value=None: value,
    "OptionalGetElement": lambda value: value,
    "OptionalHasElement": lambda value=None: np.array(value is not None),
    "SequenceLength": lambda items: np.array(len(items), np.int64),
    "SequenceInsert": lambda items, item, at=None: (
        [*items, item] if at is None else [*items[: at.item()], item, *items[at.item() :]]
    ),
}


@dataclass(frozen=True)
class Dialect:
    """What a node needs from its model in order to run alone."""

    header: bytes
    """The model without its graph."""
    libraries: tuple[str, ...]

    @classmethod
    def of(cls, model: ModelProto, libraries: Sequence[str]) -> "Dialect":
        header = ModelProto(
            ir_version=max(model.ir_version, _LOWEST_IR_VERSION),
            opset_import=model.opset_import,
            functions=model.functions,
        )
        return cls(header.SerializeToString(), tuple(libraries))


@dataclass(eq=False)
class Operation:
    """A node that can be applied to values."""

    node: NodeProto
    dialect: Dialect
    is_steady: bool = False
    """Whether it depends on shapes and constants alone."""
    function: Callable[..., Any] | None = None
    constants: Collection[str] = ()
    """The names in its graph that are initializers or Constant nodes."""
    _prepacked: tuple[_Signature, RuntimeSession] | None = None
    op_type: str = field(init=False)
    operator: Operator = field(init=False)
    inputs: list[str] = field(init=False)
    """The node's inputs, then the names that its subgraphs capture."""
    outputs: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.op_type, self.operator = self.node.op_type, operator_of(self.node)
        self.inputs = [*self.node.input, *captured_names(self.node)]
        self.outputs = [name for name in self.node.output if name]
        self.function = self.function or _IN_PYTHON.get(self.op_type)

    def __call__(self, operands: Values) -> Values:
        if self.function is not None:
            try:
                return [self.function(*operands)]
            except (ValueError, IndexError) as error:  # How numpy refuses shapes and indices.
                raise refusal(error) from error
        if self.op_type == "SequenceMap" and not operands[0]:
            return [[] for _ in self.outputs]
        if any(isinstance(it, dict) or (isinstance(it, list) and not it) for it in operands):
            raise RunFailed("a map or an empty sequence has no type that one node could declare")
        if self.op_type in PREPACKING:
            return self._run_prepacked(operands)
        # Sessions are shared between equal nodes, but a generator must start afresh.
        shareable = len(self._anonymous) < _LARGEST_SHARED_NODE and not is_random(self.node)
        make = _shared_session if shareable else _session
        session = make(self.dialect, self._anonymous, self._names, self._signature(operands))
        return session.run(self.feed(operands))

    def _run_prepacked(self, operands: Values) -> Values:
        feed = dict(self.feed(operands))
        named = zip(self._names, self.inputs, strict=True)
        weights = {name: feed.pop(name) for name, source in named if source in self.constants}
        signature = self._signature(operands)
        if self._prepacked is None or self._prepacked[0] != signature:
            model = self.as_model(operands)
            fed = [value for value in model.graph.input if value.name in feed]
            model.graph.ClearField("input")
            model.graph.input.extend(fed)
            model.graph.initializer.extend(map(numpy_helper.from_array, weights.values(), weights))
            self._prepacked = signature, RuntimeSession(model, self.dialect.libraries)
        return self._prepacked[1].run(feed)

    def _signature(self, operands: Values) -> _Signature:
        is_shaped = needs_shapes(self.node)
        return tuple(
            None
            if value is None
            else (True, value[0].dtype, None)
            if isinstance(value, list)
            else (False, value.dtype, value.shape if is_shaped else None)
            for value in operands
        )

    def feed(self, operands: Values) -> Mapping[str, Any]:
        return {n: v for n, v in zip(self._names, operands, strict=True) if v is not None}

    def as_model(self, operands: Values) -> ModelProto:
        return _model(self.dialect, self._anonymous, self._names, self._signature(operands))

    @cached_property
    def _names(self) -> tuple[str, ...]:
        own = [f"operand {n}" if name else "" for n, name in enumerate(self.node.input)]
        return (*own, *self.inputs[len(own) :])

    @cached_property
    def _anonymous(self) -> bytes:
        node = self.node
        anonymous = NodeProto(
            op_type=node.op_type,
            domain=node.domain,
            overload=node.overload or None,
            attribute=node.attribute,
            input=self._names[: len(node.input)],
            output=[f"result {n}" if name else "" for n, name in enumerate(node.output)],
        )
        return bytes(anonymous.SerializeToString())


def _type(is_sequence: bool, dtype: DType, shape: Sequence[int] | None) -> TypeProto:
    tensor = helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(dtype), shape)
    return helper.make_sequence_type_proto(tensor) if is_sequence else tensor


def _model(dialect: Dialect, node: bytes, names: Sequence[str], types: _Signature) -> ModelProto:
    model: ModelProto = ModelProto.FromString(dialect.header)
    graph = model.graph
    graph.name = "node"
    graph.node.add().ParseFromString(node)
    for name, kind in zip(names, types, strict=True):
        if kind is not None:
            graph.input.add(name=name, type=_type(*kind))
    for name in filter(None, graph.node[0].output):
        graph.output.add(name=name)
    return model


def _session(
    dialect: Dialect, node: bytes, names: Sequence[str], types: _Signature
) -> RuntimeSession:
    return RuntimeSession(_model(dialect, node, names, types), dialect.libraries)


_shared_session = lru_cache(maxsize=1024)(_session)
