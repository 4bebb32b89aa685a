"""The parameters that each name stands for, and the strategy that draws others."""

from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
from hypothesis import strategies as st
from onnx import GraphProto, ModelProto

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
# Never 0, since some are divisors.
_CONSTANTS = st.one_of(
    st.sampled_from([1.0, -1.0, 128.0]),
    st.floats(1 / 16, 16, width=32),
    st.floats(-16, -1 / 16, width=32),
)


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


def varied_exports(name: str) -> st.SearchStrategy[ModelProto]:
    return _parameters(_class_of(name)).map(partial(_export, name))


@st.composite
def _parameters(draw: st.DrawFn, cls: type[Module]) -> dict[str, Any]:
    sizes = {
        field.name: draw(st.sampled_from(field.metadata["among"]))
        for field in fields(cls)
        if field.metadata
    }
    constants = _constants(cls, lambda: draw(_CONSTANTS))
    return sizes | constants | {"seed": draw(st.integers(0, 9999)), "distinct": True}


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
