"""Interval analysis: the values that a tensor can take, whatever the inputs are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import ceil, floor, inf
from typing import Any

import numpy as np
from onnx import NodeProto

from onnx_conformance import files
from onnx_conformance.oracle.execution.arrays import Array, DType, is_float, limits_of
from onnx_conformance.oracle.execution.crashes import may_fail
from onnx_conformance.oracle.execution.dataflow import Dataflow
from onnx_conformance.oracle.execution.kernels import Operation
from onnx_conformance.oracle.operators import Image, is_data, operator_of

_DEEPEST = 100  # Python's stack holds about ten times as many of these calls.
_MOST_OPERANDS = 3  # Each has up to nine corners, and all combinations are run.
_BOUNDLESS = 1e18  # Below the root of the largest float32.


@dataclass(frozen=True)
class Interval:
    low: float = -inf
    high: float = inf
    carrier: DType | None = None
    """A type that holds each of the values exactly, where they have passed through one."""

    @classmethod
    def around(cls, values: Array) -> "Interval":
        numbers = values[values == values] if values.dtype.kind not in "OU" else np.zeros(0)
        return cls(float(numbers.min()), float(numbers.max())) if numbers.size else cls()

    def within(self, dtype: DType) -> "Interval":
        """With the ends that this type has, as whole numbers where it holds no others."""
        if dtype.kind == "O":
            return self
        if is_float(dtype):
            largest = float(limits_of(dtype).max)
            low, high = (min(max(it, -largest), largest) for it in (self.low, self.high))
            return Interval(low, high, self.carrier)
        least, most = (0, 1) if dtype.kind == "b" else (limits_of(dtype).min, limits_of(dtype).max)
        low, high = (min(max(it, int(least)), int(most)) for it in (self.low, self.high))
        return Interval(ceil(low), floor(high), self.carrier)


class Intervals:
    def __init__(
        self, flow: Dataflow, given: Mapping[str, Interval], example: Callable[[str], Any]
    ) -> None:
        """`example` gives a value of any tensor, for its type and shape, or else None."""
        self._flow, self._example = flow, example
        self._known = dict(given)
        # Weights are read only where a range is there to be carried through them.
        self._reads_weights = any(it.carrier is None and it != Interval() for it in given.values())

    def of(self, name: str, depth: int = 0) -> Interval:
        if name not in self._known:
            node = self._flow.producer(name)
            if (value := self._constant(name)) is not None:
                self._known[name] = Interval.around(value)
            elif node is None or node.output[0] != name or depth > _DEEPEST:
                self._known[name] = Interval()
            else:
                self._known[name] = self._of_result(node, depth + 1)
        return self._known[name]

    def within_type(self, name: str) -> Interval:
        value = self._value(name)
        return self.of(name).within(value.dtype) if isinstance(value, np.ndarray) else self.of(name)

    def holds_words(self, name: str) -> bool:
        return getattr(self._value(name), "dtype", None) == object

    def _constant(self, name: str) -> Array | None:
        if self._reads_weights and name in self._flow.constants:
            return files.tensor_array(self._flow.constants[name])
        return self._flow.value(name)

    def _of_result(self, node: NodeProto, depth: int) -> Interval:
        node = self._without_identities(node)
        operator, result = operator_of(node), self._example(node.output[0])
        if isinstance(operator.image, tuple):
            return Interval(*operator.image)
        if node.op_type == "ConstantOfShape":
            values = [files.tensor_array(it.t) for it in node.attribute]
            return Interval.around(values[0] if values else np.zeros(1))
        if operator.image is None or not isinstance(result, np.ndarray):
            return Interval()
        data = {
            name: self.of(name, depth)
            for at, name in enumerate(node.input)
            if name and is_data(node, at)
        }
        if operator.image is Image.HULL:
            return _hull([*data.values(), *([Interval(0, 0)] if operator.pads else [])])
        operands = [self._value(name) for name in node.input]
        if any(
            name and not isinstance(it, np.ndarray)
            for name, it in zip(node.input, operands, strict=True)
        ):
            return Interval()
        if node.op_type in ("Cast", "CastLike"):
            return _after_cast(data[node.input[0]], operands[0].dtype, result.dtype)
        if any(name not in data and name not in self._flow.fixed for name in node.input):
            return Interval()
        with may_fail():
            if operator.image is Image.CORNERS and len(data) <= _MOST_OPERANDS:
                return self._at_corners(node, data, operands)
            if operator.image is Image.ABSOLUTE and self._reads_weights:
                return self._at_largest(node, data, operands)
        return Interval()

    def _without_identities(self, node: NodeProto) -> NodeProto:
        """So that two operands are seen to be one."""
        copy = NodeProto()
        copy.CopyFrom(node)
        for at, name in enumerate(node.input):
            if (maker := self._flow.producer(name)) is not None and maker.op_type == "Identity":
                copy.input[at] = maker.input[0]
        return copy

    def _value(self, name: str) -> Any:
        constant = self._constant(name) if name else None
        return self._example(name) if constant is None else constant

    def _at_corners(
        self, node: NodeProto, data: Mapping[str, Interval], operands: list[Any]
    ) -> Interval:
        """The node's own kernel, on each operand's ends, on 0, and on the others' ends."""
        types = {name: it.dtype for name, it in zip(node.input, operands, strict=True) if name}
        ranges = {
            name: it if it.low == it.high else it.within(types[name]) for name, it in data.items()
        }
        marks = [0, 1e-30, -1e-30, *(end for it in ranges.values() for end in (it.low, it.high))]
        corners = [
            {
                min(
                    max(
                        it if is_float(types[name]) else round(min(max(it, -1e30), 1e30)), span.low
                    ),
                    span.high,
                )
                for it in marks
            }
            for name, span in ranges.items()
        ]
        columns = dict(zip(ranges, np.array([*product(*corners)], float).T, strict=True))
        values = [columns.get(name, it) for name, it in zip(node.input, operands, strict=True)]
        # Integers are taken as floats, so that they do not wrap.
        typed = [
            it if not name else it.astype(float if types[name].kind in "iu" else types[name])
            for name, it in zip(node.input, values, strict=True)
        ]
        typed = [
            it.flat[:1].reshape(())
            if at and node.op_type == "Clip" and it is not None and np.ptp(it) == 0
            else it
            for at, it in enumerate(typed)
        ]
        found = Interval.around(Operation(node, self._flow.dialect)(typed)[0])
        # What is left of a type's ends after some arithmetic says nothing.
        found = Interval(
            found.low if found.low > -_BOUNDLESS else -inf,
            found.high if found.high < _BOUNDLESS else inf,
        )
        if types[node.input[0]].kind in "iu":  # A quotient is cut toward 0.
            return Interval(*np.trunc([found.low, found.high]).tolist())
        return found

    def _at_largest(
        self, node: NodeProto, data: Mapping[str, Interval], operands: list[Any]
    ) -> Interval:
        """An axis may be longer than in the example, so only sums against a weight are bounded."""
        if self._flow.fixed.isdisjoint(data) or any(it.f < 0 for it in node.attribute):
            return Interval()
        largest = [
            it
            if name not in data
            else np.abs(it)
            if name in self._flow.fixed
            else np.full_like(it, max(-data[name].low, data[name].high))
            for name, it in zip(node.input, operands, strict=True)
        ]
        if not is_float(operands[0].dtype):
            return Interval()
        # Twice, for the windows that padding cuts short in a small example.
        bound = 2 * Operation(node, self._flow.dialect)(largest)[0].max(initial=0)
        return Interval(-float(bound), float(bound)) if np.isfinite(bound) else Interval()


def _hull(intervals: Sequence[Interval]) -> Interval:
    carriers = {it.carrier for it in intervals}
    return Interval(
        min((it.low for it in intervals), default=-inf),
        max((it.high for it in intervals), default=inf),
        carriers.pop() if len(carriers) == 1 else None,
    )


def _after_cast(before: Interval, source: DType, target: DType) -> Interval:
    if source.hasobject or target.hasobject:
        return Interval()
    span, limits = before.within(source), Interval().within(target)
    if target.kind == "b":
        return Interval(int(span.low > 0 or span.high < 0), int(bool(span.low or span.high)))
    carrier = before.carrier or source
    if not limits.low <= span.low <= span.high <= limits.high:
        return Interval(carrier=carrier if is_float(target) and not is_float(carrier) else None)
    ends = np.array([span.low, span.high], source).astype(target)
    keeps_values = np.can_cast(carrier, target) or not is_float(carrier)
    return replace(Interval.around(ends), carrier=carrier if keeps_values else None)
