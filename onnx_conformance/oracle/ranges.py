"""Holds the ranges that a user gives for values and sizes against the model and its inputs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import GraphProto, TensorProto

from onnx_conformance.errors import UsageError
from onnx_conformance.oracle.settings import Settings
from onnx_conformance.protos.declarations import innermost, symbols_of


def require_fit(graph: GraphProto, settings: Settings) -> None:
    """Raises UsageError where a range names nothing, or leaves out what the user also gave."""
    if settings.input_ranges:
        _require_values_fit(graph, settings)
    if settings.sizes:
        _require_sizes_fit(graph, settings)


def _require_values_fit(graph: GraphProto, settings: Settings) -> None:
    types = {value.name: innermost(value.type) for value in graph.input}
    for name, (low, high) in settings.input_ranges.items():
        if name not in types:
            known = ", ".join(types) or "none"
            raise UsageError(f"a range is given for {name!r}, but the model's inputs are {known}")
        if types[name].tensor_type.elem_type == TensorProto.STRING:
            raise UsageError(f"a range is given for input {name!r}, which holds strings")
        for array in _arrays([feed.get(name) for feed in settings.feeds]):
            # A Python float is rounded to the array's type, so float32's 0.1 lies in 0..0.1.
            with np.errstate(over="ignore"):
                outside = array[(array < low) | (array > high)]
            if outside.size:
                raise UsageError(
                    f"the inputs give {name!r} the value {outside[0]}, "
                    f"which is outside its range {low:g}..{high:g}"
                )


def _require_sizes_fit(graph: GraphProto, settings: Settings) -> None:
    symbols = {value.name: symbols_of(value) for value in graph.input}
    known = dict.fromkeys(it for axes in symbols.values() for it in axes.values())
    if unknown := [symbol for symbol in settings.sizes if symbol not in known]:
        raise UsageError(
            f"a size is given for {unknown[0]!r}, but the symbolic sizes of the model's inputs "
            f"are {', '.join(known) or 'none'}"
        )
    shapes = [*settings.input_shapes.items()]
    for feed in settings.feeds:
        shapes += [(name, it.shape) for name, value in feed.items() for it in _arrays(value)]
    for name, shape in shapes:
        for axis, size in enumerate(shape):
            symbol = symbols.get(name, {}).get(axis, "")
            low, high = settings.sizes.get(symbol, (size, size))
            if not low <= size <= high:
                raise UsageError(
                    f"input {name!r} is given the shape {list(shape)}, "
                    f"but {symbol} is to lie in {low}..{high}"
                )


def _arrays(value: Any) -> Iterator[Any]:
    """The tensors in a value of any ONNX type."""
    if isinstance(value, list):
        yield from (array for item in value for array in _arrays(item))
    elif value is not None:
        yield np.asarray([*value.values()] if isinstance(value, dict) else value)
