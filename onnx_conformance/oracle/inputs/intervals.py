"""Interval analysis: the values that a tensor can take, whatever the inputs are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from math import ceil, floor, inf
from typing import Any

import numpy as np
from onnx import NodeProto

from onnx_conformance import files
from onnx_conformance.oracle.execution.arrays import Array, DType, is_float, limits_of
from onnx_conformance.oracle.execution.crashes import may_fail
from onnx_conformance.oracle.execution.dataflow import Dataflow
from onnx_conformance.oracle.execution.kernels import Operation
from onnx_conformance.oracle.operators import Image, is_data, is_random, operator_of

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
        self._reads_weights = any(
            it.carrier is None and it != Interval()
            for name, it in given.items()
            if name not in flow.steady
        )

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
        return isinstance(value := self._value(name), np.ndarray) and value.dtype.hasobject

    def _constant(self, name: str) -> Array | None:
        if self._reads_weights and name in self._flow.constants:
            return files.tensor_array(self._flow.constants[name])
        return self._flow.value(name)

    def _value(self, name: str) -> Any:
        constant = self._constant(name)
        return self._example(name) if constant is None and name else constant

    def _of_result(self, node: NodeProto, depth: int) -> Interval:
        operator, flow = operator_of(node), self._flow
        if isinstance(operator.image, tuple):
            return Interval(*operator.image)
        if node.op_type == "ConstantOfShape":
            values = [files.tensor_array(it.t) for it in node.attribute]
            return Interval.around(values[0] if values else np.zeros(1))
        if operator.image is None or is_random(node):
            return Interval()
        names = list(map(self._source, node.input))
        data = {it: self.of(it, depth) for at, it in enumerate(names) if it and is_data(node, at)}
        if operator.image is Image.HULL:
            return _hull([*data.values(), *([Interval(0, 0)] if operator.pads else [])])
        values, result = list(map(self._value, names)), self._example(node.output[0])
        if not all(isinstance(it, np.ndarray) for it in (result, *compress(values, names))):
            return Interval()
        if node.op_type in ("Cast", "CastLike"):
            return _after_cast(data[names[0]], values[0].dtype, result.dtype)
        operation, operands = Operation(node, flow.dialect), dict(zip(names, values, strict=True))
        with may_fail():
            if not flow.fixed.issuperset(operands.keys() - data.keys()):
                return Interval()
            if operator.image is Image.CORNERS and len(data) <= _MOST_OPERANDS:
                corners = operands | _corners(data, operands)
                return _widened(operation([corners[it] for it in names])[0], values[0].dtype)
            # An axis may be longer than in the example, so only sums against a weight are bounded.
            is_weighted = self._reads_weights and not flow.fixed.isdisjoint(data)
            if operator.image is Image.ABSOLUTE and is_weighted and is_float(values[0].dtype):
                largest = {
                    name: np.abs(it)
                    if name in flow.fixed
                    else np.full_like(it, max(-data[name].low, data[name].high))
                    for name, it in operands.items()
                    if name in data
                }
                sums = np.abs(operation([(operands | largest)[it] for it in names])[0])
                # Twice, for the windows that padding cuts short in a small example.
                is_bounded = all(it.f >= 0 for it in node.attribute) and np.isfinite(sums).all()
                return (
                    _widened(2 * np.append(sums, -sums), sums.dtype) if is_bounded else Interval()
                )
        return Interval()

    def _source(self, name: str) -> str:
        """Behind an Identity, so that two operands are seen to be one."""
        node = self._flow.producer(name)
        return node.input[0] if node is not None and node.op_type == "Identity" else name


def _corners(data: Mapping[str, Interval], operands: Mapping[str, Any]) -> dict[str, Array]:
    """All combinations of each operand's ends, both sides of 0, and the others' ends."""
    spans = {n: it if it.low == it.high else it.within(operands[n].dtype) for n, it in data.items()}
    marks = np.array(
        [0, 1e-30, -1e-30, *(end for it in spans.values() for end in (it.low, it.high))], float
    )
    points = [
        np.unique(
            np.clip(marks if is_float(operands[name].dtype) else np.trunc(marks), it.low, it.high)
        )
        for name, it in spans.items()
    ]
    columns = {}
    for name, own, grid in zip(spans, points, np.meshgrid(*points), strict=True):
        dtype = operands[name].dtype  # Integers are taken as floats, so that they do not wrap.
        columns[name] = np.asarray(
            grid.ravel() if len(own) > 1 else own[0], float if dtype.kind in "iu" else dtype
        )
    return columns


def _widened(results: Array, dtype: DType) -> Interval:
    """What is left of a type's ends after some arithmetic says nothing."""
    span = Interval.around(np.trunc(results.astype(float)) if dtype.kind in "iu" else results)
    return Interval(
        span.low if span.low > -_BOUNDLESS else -inf, span.high if span.high < _BOUNDLESS else inf
    )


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
