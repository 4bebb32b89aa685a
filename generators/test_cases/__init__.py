"""The TestCases: torch modules, exported to ONNX and pinned as text under golden/test_cases/.

This file needs no torch. `export` and `varied` import it, with the modules, when called.
"""

from functools import cache, partial
from importlib.resources import files
from pathlib import Path

from hypothesis.strategies import SearchStrategy
from onnx import ModelProto, load_model_from_string

from onnx_conformance.cases.choices import Choices, Choose, strategy_of
from onnx_conformance.errors import UsageError
from onnx_conformance.files import read_text
from onnx_conformance.goldens import parse, render
from onnx_conformance.goldens.store import SUFFIX, errors_about

from .naming import name_nodes

NUMBERED = tuple(f"test_case_{number:02}" for number in range(33))
DISTINCT = tuple(f"{name}_distinct" for name in NUMBERED)
PATTERN = tuple(f"{NUMBERED[number]}_pattern" for number in (11, 13, 18, 19, 21))
NAMES = (*NUMBERED, *DISTINCT, *PATTERN, "relu6")


def load(name: str) -> ModelProto:
    """A fresh copy of the pinned model."""
    return load_model_from_string(_pinned(name))


def export(name: str) -> ModelProto:
    """The model as torch exports it now."""
    from .variants import export_variant

    return export_variant(_known(name))


def varied(name: str) -> SearchStrategy[ModelProto]:
    """Exports of the model's module with other sizes, constants and weights."""
    return strategy_of(partial(vary, _known(name)))


def vary(name: str, choose: Choose) -> ModelProto:
    """One draw of `varied`."""
    from .variants import varied_export

    return varied_export(name, Choices(choose))


def pin_path(name: str) -> Path:
    return Path(str(files("onnx_conformance.golden")), "test_cases", _known(name) + SUFFIX)


def pin_text(name: str, model: ModelProto) -> str:
    """What `pin_path(name)` holds for this model."""
    text = render(model, f"test_cases/{name}")
    if '"norm": ' in text or '"sha256": ' in text:
        raise ValueError(f"{name} has a big weight that is not seeded, so no pin can restore it")
    return text


@cache
def _pinned(name: str) -> bytes:
    path = pin_path(name)
    text = read_text(path)
    with errors_about(path):
        model = parse(text)
    name_nodes(model.graph)
    return bytes(model.SerializeToString())


def _known(name: str) -> str:
    if name not in NAMES:
        raise UsageError(f"{name}: no such TestCase; they are test_case_00 to test_case_32")
    return name
