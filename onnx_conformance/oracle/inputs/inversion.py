"""Looks for a model's inputs that give some of its tensors certain values, by Newton's method."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from onnx_conformance.oracle.budget import Budget, Effort
from onnx_conformance.oracle.execution.arrays import Array, is_float
from onnx_conformance.oracle.inputs.dry_run import DryRun
from onnx_conformance.oracle.inputs.spaces import Sample, Space
from onnx_conformance.oracle.inputs.values import confined
from onnx_conformance.oracle.operators import Use

_STEPS = 5  # A linear map takes one, and a second for the last digits.
_MOST_UNKNOWNS = 256  # Each costs a run in every step.


def preimages(space: Space, base: Sample, targets: Mapping[str, Any]) -> Iterator[Sample]:
    """Each guess in turn. The inputs that `targets` names stay as they are."""
    budget, targets = (
        Budget.of(Effort.WITNESS),
        {n: it for n, it in targets.items() if isinstance(it, np.ndarray)},
    )
    upstream = space.original.flow.upstream(targets, by_value=True) - targets.keys()
    inputs = [it for it in space.inputs.values() if it.name in upstream and not it.container]
    for name, target in targets.items():  # Many nodes pass a value on as it is.
        for it in (it for it in inputs if name not in base.feed and np.size(target)):
            if (
                it.name in space.original.flow.upstream([name])
                and it.dtype.hasobject == target.dtype.hasobject
            ):
                yield base.with_values(
                    {it.name: confined(it, np.resize(target, base.feed[it.name].shape))}
                )
    inputs = [it for it in inputs if it.dtype.kind in "fiu" and it.use is not Use.MASK]
    wanted = {n: it for n, it in targets.items() if n not in base.feed and it.dtype.kind in "fiu"}
    if not inputs or not wanted:
        return
    dry_run, goal = DryRun(space.original, wanted), _flat(wanted.values())
    borders = np.cumsum([base.feed[it.name].size for it in inputs])[:-1]
    is_whole = np.concatenate(
        [np.full(base.feed[it.name].size, not is_float(it.dtype)) for it in inputs]
    )

    def sample_at(x: Array) -> Sample:
        parts = zip(inputs, np.split(np.where(is_whole, np.rint(x), x), borders), strict=True)
        return base.with_values(
            {it.name: confined(it, part).reshape(base.feed[it.name].shape) for it, part in parts}
        )

    def values_at(x: Array) -> Array:
        found = dry_run(sample_at(x).feed, space.most_bytes)
        budget.spend(found.work)
        values = _flat(it for name in wanted for it in found.seen[name][:1])
        return values if values.shape == goal.shape else np.full(goal.shape, np.nan)

    start = _flat(base.feed[it.name] for it in inputs)
    for is_elementwise in (True, False):
        x = start
        for _ in range(
            _STEPS if (len(x) == len(goal) if is_elementwise else len(x) <= _MOST_UNKNOWNS) else 0
        ):
            if not budget:
                return
            here, step = values_at(x), np.where(is_whole, 1, (np.abs(x) + 1) / 16)
            miss = np.nan_to_num(goal - here, posinf=0, neginf=0)
            if is_elementwise:
                x = x + np.nan_to_num(
                    miss * step / (values_at(x + step) - here), posinf=0, neginf=0
                )
                x = np.where(np.isfinite(goal), x, goal)
            else:
                slopes = np.array([values_at(x + it) - here for it in np.diag(step)]).T / step
                x = x + np.linalg.lstsq(np.nan_to_num(slopes, posinf=0, neginf=0), miss)[0]
            yield sample_at(x)


def _flat(arrays: Any) -> Array:
    return np.concatenate([np.zeros(0), *(np.ravel(it).astype(float) for it in arrays)])
