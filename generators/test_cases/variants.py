"""The parameters that each name stands for, and the strategy that draws others."""

from collections.abc import Callable, Iterator
from dataclasses import fields
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto

from onnx_conformance.cases.choices import Choices

from . import arithmetic, convolutions, expands, gemms, layouts, patterns  # noqa: F401 (register)
from .exporting import export_module
from .module import MODULES, Module
from .naming import name_nodes, name_tensors

_EDITS: dict[str, Callable[[GraphProto], None]] = {
    "test_case_11_pattern": patterns.split_transpose,
    "test_case_13_pattern": patterns.add_dropouts,
    "test_case_18_pattern": patterns.share_constants,
    "test_case_19_pattern": patterns.share_constants,
}
# Constants are never 0, since some are divisors.
_SMALLEST_BITS, _LARGEST_BITS = np.array([1 / 16, 16], np.float32).view(np.int32).tolist()


def export_variant(name: str) -> ModelProto:
    cls = _class_of(name)
    seed = int("".join(filter(str.isdigit, name)))
    parameters: dict[str, Any] = {"seed": seed}
    if name not in MODULES:
        values = _distinct_constants(seed)
        parameters |= _constants(cls, lambda: next(values)) | {"distinct": True}
    # At its own size, the input of relu6 alone is 184 MB.
    if name not in MODULES or name == "relu6":
        parameters |= {
            field.name: field.metadata["small"] for field in fields(cls) if field.metadata
        }
    return _export(name, parameters)


def varied_export(name: str, choices: Choices) -> ModelProto:
    def constant() -> float:
        if not (sign := choices.pick((0, 1, -1))):
            return choices.pick((1.0, -1.0, 128.0))
        bits = np.int32(choices.integer(_SMALLEST_BITS, _LARGEST_BITS))
        return sign * float(bits.view(np.float32))

    cls = _class_of(name)
    sizes = {it.name: choices.pick(it.metadata["among"]) for it in fields(cls) if it.metadata}
    drawn = sizes | _constants(cls, constant) | {"seed": choices.integer(0, 9999)}
    return _export(name, drawn | {"distinct": True})


def _export(name: str, parameters: dict[str, Any]) -> ModelProto:
    module = _class_of(name)(**parameters)
    if name == "test_case_21_pattern":
        model = export_module(module, {0: "batch"})
        patterns.pin_batch(model.graph, module.batch)
    else:
        model = export_module(module, module.dynamic_axes)
    if name in _EDITS:
        _EDITS[name](model.graph)
    model.graph.name = name
    name_tensors(model.graph)
    name_nodes(model.graph)
    return model


def _class_of(name: str) -> type[Module]:
    return MODULES[name.removesuffix("_distinct").removesuffix("_pattern")]


def _constants(cls: type[Module], next_value: Callable[[], float]) -> dict[str, Any]:
    constants: dict[str, Any] = {}
    for field in fields(cls):
        if isinstance(field.default, float):
            constants[field.name] = next_value()
        elif isinstance(field.default, tuple):
            constants[field.name] = tuple(next_value() for _ in field.default)
    return constants


def _distinct_constants(seed: int) -> Iterator[float]:
    """Of either sign, no two of one size, and none 0 or 1."""
    random = np.random.RandomState(seed)
    for tenths in random.permutation(np.arange(3, 40)):
        yield float(random.choice([-1, 1]) * (10 * tenths + 3) / 100)
