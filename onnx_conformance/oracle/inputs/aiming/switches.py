"""Sets each boolean of the inputs on its own."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from onnx_conformance.oracle.execution.arrays import Array
from onnx_conformance.oracle.inputs.trials import TrialPlan

_MOST_IN_ALL_COMBINATIONS = 6
_MOST_IN_A_ROW = 16


def switch_targets(base: TrialPlan, booleans: Mapping[str, Array]) -> Iterator[TrialPlan]:
    """A switch is one element of a small input, or a column of a larger one."""
    counts = [_switch_count(values) for values in booleans.values()]
    for setting in _settings(sum(counts)) if booleans else ():
        parts = zip(booleans, np.split(setting, np.cumsum(counts)[:-1]), strict=True)
        yield replace(base, edits={name: partial(_repeated, part) for name, part in parts})


def _switch_count(values: Array) -> int:
    fitting = (n for n in (values.size, *values.shape[-1:]) if 0 < n <= _MOST_IN_A_ROW)
    return next(fitting, 1)


def _settings(count: int) -> Array:
    if count <= _MOST_IN_ALL_COMBINATIONS:
        return np.array(list(product((True, False), repeat=count)))
    alone = np.vstack([np.zeros(count, bool), np.eye(count, dtype=bool)])
    return np.stack([alone, ~alone], axis=1).reshape(-1, count)


def _repeated(switches: Array, values: Array) -> Array:
    return np.resize(switches, values.shape)
