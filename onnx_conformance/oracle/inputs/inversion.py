"""Looks for a model's inputs that give some of its tensors certain values, by Newton's method."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from onnx_conformance.oracle.budget import Budget, Effort
from onnx_conformance.oracle.execution.arrays import Array, is_float
from onnx_conformance.oracle.inputs.dry_run import DryRun
from onnx_conformance.oracle.inputs.roles import Input
from onnx_conformance.oracle.inputs.spaces import Sample, Space
from onnx_conformance.oracle.inputs.values import confined
from onnx_conformance.oracle.operators import Use

_STEPS = 5  # A linear map takes one, and a second for the last digits.
_MOST_UNKNOWNS = 256  # Each costs a run in every step.


def preimages(space: Space, base: Sample, targets: Mapping[str, Any]) -> Iterator[Sample]:
    """Each guess in turn. The inputs that `targets` names stay as they are."""
    flow = space.original.flow
    targets = {name: it for name, it in targets.items() if isinstance(it, np.ndarray)}
    upstream = flow.upstream(targets, by_value=True) - targets.keys()
    inputs = [it for it in space.inputs.values() if it.name in upstream and not it.container]
    inner = {name: it for name, it in targets.items() if name not in base.feed}
    # Many nodes pass a value on as it is.
    for (name, target), it in product(inner.items(), inputs):
        is_alike = target.size and it.dtype.hasobject == target.dtype.hasobject
        if is_alike and it.name in flow.upstream([name]):
            values = np.resize(target, base.feed[it.name].shape)
            yield base.with_values({it.name: confined(it, values)})
    unknowns = [it for it in inputs if it.dtype.kind in "fiu" and it.use is not Use.MASK]
    numbers = {name: it for name, it in inner.items() if it.dtype.kind in "fiu"}
    if unknowns and numbers:
        yield from _Newton(space, base, unknowns, numbers).guesses()


class _Newton:
    """All the unknown inputs are one vector, and so are all the targets."""

    def __init__(
        self, space: Space, base: Sample, unknowns: Sequence[Input], targets: Mapping[str, Array]
    ) -> None:
        self._space, self._base, self._unknowns, self._names = space, base, unknowns, list(targets)
        self._goal = _flat(targets.values())
        self._dry_run = DryRun(space.original, targets)
        self._budget = Budget.of(Effort.WITNESS)
        self._sizes = [base.feed[it.name].size for it in unknowns]
        self._is_whole = np.repeat([not is_float(it.dtype) for it in unknowns], self._sizes)

    def guesses(self) -> Iterator[Sample]:
        start = _flat(self._base.feed[it.name] for it in self._unknowns)
        methods = [self._step_by_element] if len(start) == len(self._goal) else []
        methods += [self._step_by_jacobian] if len(start) <= _MOST_UNKNOWNS else []
        for method in methods:
            x = start
            for _ in range(_STEPS):
                if not self._budget:
                    return
                x = method(x, self._values_at(x), np.where(self._is_whole, 1, (np.abs(x) + 1) / 16))
                yield self._sample_at(x)

    def _step_by_element(self, x: Array, here: Array, step: Array) -> Array:
        move = _finite(_finite(self._goal - here) * step / (self._values_at(x + step) - here))
        return np.where(np.isfinite(self._goal), x + move, self._goal)

    def _step_by_jacobian(self, x: Array, here: Array, step: Array) -> Array:
        slopes = np.array([self._values_at(x + it) - here for it in np.diag(step)]).T / step
        return np.asarray(x + np.linalg.lstsq(_finite(slopes), _finite(self._goal - here))[0])

    def _sample_at(self, x: Array) -> Sample:
        parts = np.split(np.where(self._is_whole, np.rint(x), x), np.cumsum(self._sizes)[:-1])
        return self._base.with_values(
            {
                it.name: confined(it, part).reshape(self._base.feed[it.name].shape)
                for it, part in zip(self._unknowns, parts, strict=True)
            }
        )

    def _values_at(self, x: Array) -> Array:
        found = self._dry_run(self._sample_at(x).feed, self._space.most_bytes)
        self._budget.spend(found.work)
        values = _flat(it for name in self._names for it in found.seen[name][:1])
        return values if values.shape == self._goal.shape else np.full(self._goal.shape, np.nan)


def _finite(values: Array) -> Array:
    return np.nan_to_num(values, posinf=0, neginf=0)


def _flat(arrays: Any) -> Array:
    return np.concatenate([np.zeros(0), *(np.ravel(it).astype(float) for it in arrays)])
