"""A lossy result's layers: checked as they come from a file, and placed in a plot."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from onnx_conformance.oracle.lossy.layer import LIMIT_DB

Layers = Sequence[Mapping[str, Any]]

# In pixels. The margins hold the axes' labels.
WIDTH, HEIGHT = 760, 220
LEFT, RIGHT, TOP, BOTTOM = 44, 750, 10, 194
_LOWEST_DB, _HIGHEST_DB = -30, 80
"""An exact layer is at -200 and an overflow at 200, which would flatten all the others."""
_TICK_DB = 10


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300


_FIELDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "tensor": ("a string", lambda it: isinstance(it, str)),
    "operators": ("a list of strings", lambda it: type(it) is list and {*map(type, it)} <= {str}),
    "excess_db": ("a number", _is_number),
    "snr_db": ("a number", _is_number),
    "weight_steps": (
        "a number or null",
        lambda it: it is None or type(it) is float or _is_number(it),
    ),
    "wrong": ("true or false", lambda it: isinstance(it, bool)),
}


def check_layers(layers: Layers) -> None:
    """Raises ValueError."""
    for number, layer in enumerate(layers, start=1):
        for name, (kind, fits) in _FIELDS.items():
            if name not in layer or not fits(layer[name]):
                raise ValueError(f'layer {number}: "{name}" is missing or is not {kind}')


class Plot(NamedTuple):
    points: list[tuple[float, float]]
    """One for each layer."""
    ticks: dict[int, float]
    """The height of each round number of decibels."""
    limit: float


def plot_of(layers: Layers) -> Plot:
    levels = [min(max(it["excess_db"], _LOWEST_DB), _HIGHEST_DB) for it in layers]
    low = _TICK_DB * math.floor(min(-_TICK_DB, *levels) / _TICK_DB)
    high = _TICK_DB * math.ceil(max(LIMIT_DB + _TICK_DB, *levels) / _TICK_DB)

    def y(level: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (level - low) / (high - low), 1)

    step = (RIGHT - LEFT) / len(layers)
    points = [(round(LEFT + step * (at + 0.5), 1), y(level)) for at, level in enumerate(levels)]
    return Plot(points, {it: y(it) for it in range(low, high + 1, _TICK_DB)}, y(LIMIT_DB))
