"""Each sample pair is judged rightly on the input that comes with it."""

import pytest

from onnx_conformance import compare
from tests.oracle.samples import CONTROLS, DIFFERING, models, witness


@pytest.mark.parametrize("name", DIFFERING)
def test_a_differing_pair_is_a_fault_on_its_witness(name):
    verdict = compare(*models(name), inputs=witness(name))
    assert verdict.is_fault, verdict.message


@pytest.mark.parametrize("name", CONTROLS)
def test_a_control_is_equal_on_its_witness(name):
    verdict = compare(*models(name), inputs=witness(name))
    assert verdict == "equal", verdict.message
