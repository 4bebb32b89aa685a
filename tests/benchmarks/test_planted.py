"""Passes go by number here, so that a test run does not give the held-out half away."""

import pytest

from benchmarks.planted import HALVES, passes_of
from onnx_conformance import compare

each_pass = pytest.mark.parametrize(
    "planted",
    [
        pytest.param(planted, id=f"{half}-{number}")
        for half in HALVES
        for number, planted in enumerate(passes_of(half))
    ],
)


@each_pass
def test_only_the_faulty_form_breaks_the_witness(planted):
    witness = planted.witness()
    assert compare(witness, planted.faulty(witness)).is_fault
    assert compare(witness, planted.sound(witness)) == "equal"


@each_pass
def test_the_twin_rewrites_its_example_soundly(planted):
    example = planted.example()
    result = planted.sound(example)
    assert result != example
    assert result == planted.faulty(example)
    assert compare(example, result) == "equal"


def test_the_halves_are_equal_in_size_and_share_no_pass():
    first, second = ({planted.name for planted in passes_of(half)} for half in HALVES)
    assert len(first) == len(second) >= 22
    assert first.isdisjoint(second)
