"""The pinned TestCases are what torch exports today."""

import pytest

from onnx_conformance import registry
from onnx_conformance.generators import test_cases
from onnx_conformance.goldens import GoldenStore
from onnx_conformance.oracle import why_unrunnable


def test_pin_runs(test_case):
    assert why_unrunnable(test_case) is None


@pytest.mark.parametrize("name", test_cases.NAMES)
def test_pin_is_the_export(conformance, name):
    pins = GoldenStore(registry.folder("golden"))
    conformance.hold_against(pins, f"test_cases/{name}", test_cases.export(name))
