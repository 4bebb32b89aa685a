"""Finds the first tensor from which two models stay apart.

Tensors are paired by name, or else by their place in the graph. The original's nodes are then
applied to the candidate's values wherever a pair agrees, so that each stretch between pairs is
judged alone and no error piles up. A pair that disagrees may just be a name that a fusion reused:
its value then matches a later tensor or, put into the original, spoils tensors that agreed.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import distance, identical, magnitude, rounding_unit
from onnx_conformance.oracle.execution.crashes import may_fail
from onnx_conformance.oracle.execution.interpreter import Step, Trace, TracedTensor
from onnx_conformance.oracle.execution.kernels import Values
from onnx_conformance.oracle.tolerance.perturbation import Perturbation
from onnx_conformance.oracle.tolerance.rounding import rounds

_SMALL_TENSOR = 64
_SAME_NODE_UNITS = 32
_LEAST_HIDDEN_DIFFERENCE = 1e-4  # Relative. No second look in float64 excuses a long sum here.


@dataclass(frozen=True)
class Divergence:
    name: str
    before: Step
    after: Step
    relative_size: float

    def describe(self) -> str:
        size = f" by {self.relative_size:.2g} of its size" if self.relative_size < np.inf else ""
        return (
            f"tensor {self.name} differs{size} "
            f"(from {_label(self.before)} in the original, {_label(self.after)} in the candidate)"
        )


def _label(step: Step) -> str:
    node = step.operation.node
    return f"{node.op_type} node {node.name!r}" if node.name else node.op_type


def first_divergence(
    before: Trace, after: Trace, wrong_outputs: Collection[int]
) -> Divergence | None:
    """With wrong outputs, where they went wrong; without, a difference that the outputs hide."""
    return _Intermediates(before, after, wrong_outputs).first_divergence()


def _pairs(before: Trace, after: Trace) -> dict[TracedTensor, TracedTensor]:
    by_name: dict[str, list[TracedTensor]] = defaultdict(list)
    for tensor in reversed([*after.inputs, *_computed(after)]):
        by_name[tensor.name].append(tensor)
    twins = {}
    for tensor in (*before.inputs, *_computed(before)):
        if by_name[tensor.name]:  # A name in a loop comes once for each turn.
            twins[tensor] = by_name[tensor.name].pop()
    taken = set(twins.values())
    by_place: dict[tuple[Any, ...], list[Step]] = defaultdict(list)
    for step in after.steps:
        if taken.isdisjoint(step.outputs):
            by_place[step.operation.op_type, *_varying(step)].append(step)
    for step in before.steps:
        if not step.operation.is_steady and twins.keys().isdisjoint(step.outputs):
            alike = by_place.get((step.operation.op_type, *map(twins.get, _varying(step))), [])
            if len(alike) == 1:
                twins.update(zip(step.outputs, alike.pop().outputs, strict=False))
    return twins


def _computed(trace: Trace) -> Iterator[TracedTensor]:
    return (tensor for step in trace.steps for tensor in step.outputs if not tensor.is_steady)


def _varying(step: Step) -> list[TracedTensor]:
    return [tensor for tensor in step.inputs if not tensor.is_steady]


def _norm(array: Any) -> float:
    return float(np.sqrt(np.square(array).sum()))


def _gap(first: Any, second: Any) -> float:
    """Where either is not finite, the outputs' rules decide, not these."""
    if not isinstance(first, np.ndarray) or not isinstance(second, np.ndarray):
        return 0.0 if type(first) is type(second) else np.inf
    if first.shape != second.shape or first.dtype != second.dtype:
        return np.inf
    if first.dtype == np.float32 and (quick := _norm(first - second)) < np.inf:
        return quick
    gaps = distance(first, second)
    return _norm(gaps[np.isfinite(gaps)])


class _Intermediates:
    def __init__(self, before: Trace, after: Trace, wrong_outputs: Collection[int]) -> None:
        self._steps = before.steps
        self._twins = _pairs(before, after)
        self._producers = {tensor: step for step in after.steps for tensor in step.outputs}
        self._same_node = {
            t for step in before.steps for t in step.outputs if self._mirrors(step, t)
        }
        self._outputs = set(before.outputs)
        self._wrong = {before.outputs[output] for output in wrong_outputs}
        self._perturbations = [Perturbation(seed, 1) for seed in range(3)]
        self._values: dict[TracedTensor, Any] = {}
        self._perturbed: dict[TracedTensor, Values] = {}
        self._allowed: dict[TracedTensor, float] = {}
        self._apart: set[TracedTensor] = set()

    def _mirrors(self, step: Step, output: TracedTensor) -> bool:
        """Whether the candidate gets the twin by the same operator from the same tensors."""
        other = self._producers.get(self._twins.get(output, output))
        if other is None or other.operation.op_type != step.operation.op_type:
            return False
        return list(map(self._twins.get, _varying(step))) == _varying(other)

    def first_divergence(self) -> Divergence | None:
        readers = Counter(tensor for step in self._steps for tensor in step.inputs)
        for step in self._steps:
            self._follow(step)
            readers.subtract(step.inputs)
            for tensor in step.inputs:
                if not readers[tensor]:
                    self._perturbed.pop(tensor, None)
        for position, step in enumerate(self._steps):
            for tensor in step.outputs:
                if tensor in self._apart and self._stays_apart(tensor, position):
                    twin, value = self._twins[tensor], self._value(tensor)
                    size = _norm(magnitude(value)) if isinstance(value, np.ndarray) else 0
                    relative = _gap(value, twin.value) / size if size else np.inf
                    return Divergence(tensor.name, step, self._producers[twin], relative)
        return None

    def _value(self, tensor: TracedTensor) -> Any:
        if tensor in self._values:
            return self._values[tensor]
        return tensor.value

    def _follow(self, step: Step) -> None:
        if any(tensor in self._values for tensor in step.inputs):
            with may_fail():
                results = step.operation([self._value(tensor) for tensor in step.inputs])
                self._values.update(zip(step.outputs, results, strict=True))
        open_questions = [
            tensor
            for tensor in step.outputs
            if tensor not in self._twins
            or not identical(self._value(tensor), self._twins[tensor].value)
        ]
        if open_questions and not step.operation.is_steady:
            self._perturb(step)
        for tensor in filter(self._twins.__contains__, step.outputs):
            if tensor not in open_questions:
                self._perturbed.pop(tensor, None)
            elif self._agrees(tensor, self._value(tensor), self._twins[tensor].value):
                self._values[tensor] = self._twins[tensor].value
                self._perturbed.pop(tensor, None)
            else:
                self._apart.add(tensor)

    def _perturb(self, step: Step) -> None:
        if not rounds(step.operation) and self._perturbed.keys().isdisjoint(step.inputs):
            return
        plain = [self._value(tensor) for tensor in step.inputs]
        runs = []
        for n, perturbation in enumerate(self._perturbations):
            operands = [
                self._perturbed[tensor][n] if tensor in self._perturbed else value
                for tensor, value in zip(step.inputs, plain, strict=True)
            ]
            runs.append([self._value(tensor) for tensor in step.outputs])
            with may_fail():
                runs[-1] = perturbation.apply(step.operation, operands, plain)
        for tensor, *perturbed in zip(step.outputs, *runs, strict=True):
            self._perturbed[tensor] = perturbed
            if tensor in self._twins:
                self._allowed[tensor] = max(_gap(self._value(tensor), value) for value in perturbed)

    def _agrees(self, tensor: TracedTensor, value: Any, other: Any) -> bool:
        gap = _gap(value, other)
        if gap in (0, np.inf):
            return gap == 0
        unit = rounding_unit(value.dtype)
        floor = unit if self._wrong else max(unit, _LEAST_HIDDEN_DIFFERENCE)
        if tensor in self._same_node:
            floor = min(floor, _SAME_NODE_UNITS * unit)
        # The scatter of a few elements may be small by luck, and so may a count of flipped steps.
        factor = 8 if value.size < _SMALL_TENSOR or not unit else 1
        return gap <= factor * self._allowed.get(tensor, 0) + floor * _norm(magnitude(value))

    def _stays_apart(self, root: TracedTensor, position: int) -> bool:
        """Put the candidate's value into the original, and follow it until the models agree."""
        foreign = self._twins[root].value
        changed = {root: foreign}
        is_absorbed = False
        for step in self._steps[position + 1 :]:
            if step.operation.is_steady or changed.keys().isdisjoint(step.inputs):
                continue
            results = None
            with may_fail():
                results = step.operation([changed.get(t, self._value(t)) for t in step.inputs])
            if results is None:
                return root in self._wrong
            for tensor, result in zip(step.outputs, results, strict=True):
                if self._agrees(root, self._value(tensor), foreign):
                    return root in self._wrong
                if tensor not in self._twins or tensor in self._apart:
                    changed[tensor] = result
                elif self._agrees(tensor, result, self._twins[tensor].value):
                    is_absorbed = True
                else:
                    return root in self._wrong
        if self._wrong:
            return not self._wrong.isdisjoint(changed) or (is_absorbed and self._fades(root))
        same_shape = _gap(self._value(root), foreign) < np.inf
        return same_shape and (is_absorbed or not self._outputs.isdisjoint(changed))

    def _fades(self, root: TracedTensor) -> bool:
        """Whether the wrong outputs could stem from a difference that seemed to fade."""
        return self._wrong.isdisjoint(self._apart) and root not in self._outputs
