"""The default draws do not depend on hypothesis's release."""

from importlib.util import find_spec

import pytest

from onnx_conformance import registry
from onnx_conformance.cases import draws
from onnx_conformance.cases.catalogue import torch_modules_of
from onnx_conformance.cases.context import Context, contexts
from onnx_conformance.cases.pins import Pins


def names(cases):
    return [case.name for case in cases]


@pytest.mark.parametrize("transform", registry.transform_names())
def test_pins_give_the_models_that_they_name(transform):
    """A change to a strategy that fails here takes draws out of every user's baseline."""
    modules = torch_modules_of(transform) if find_spec("torch") else []
    for pins in (Pins(transform, case) for case in [None, *modules]):
        assert pins.path.exists()
        for name, indices in pins.lines()[::-3]:
            assert pins.replay(indices).name == name


def test_a_context_may_be_appended(monkeypatch):
    before = names(Pins("fuse_relus"))
    more = (*contexts(), Context("new", lambda model: True, expectation_stands=True))
    monkeypatch.setattr(draws, "contexts", lambda: more)
    assert names(Pins("fuse_relus")) == before


def test_a_strategy_without_a_file_draws_what_would_be_pinned(monkeypatch, tmp_path):
    monkeypatch.setattr(Pins, "path", tmp_path / "pins.txt")
    monkeypatch.setitem(draws.DRAWS, "quick", 12)
    pins = Pins("fuse_relus")
    assert names(pins) == names(pins.fresh(12)) != names(pins.fresh(12, seed="1"))
