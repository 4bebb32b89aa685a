"""Language models with a key-value cache need no flags."""

import pytest

from benchmarks.small_decoder import FAULTS, SOUND, decoder
from onnx_conformance import compare
from onnx_conformance.oracle import sample_inputs
from tests.oracle.building import model

NAMINGS = {
    "named": ("batch", "sequence", "past", "total"),
    "misnamed": ("batch_size", "sequence_length", "past_length", "past_length + 1"),
    "anonymous": ("?", "?", "?", "?"),
}


@pytest.mark.parametrize("naming", NAMINGS)
def test_the_mask_spans_the_past_and_the_new_tokens(naming):
    feed = sample_inputs(decoder(symbols=NAMINGS[naming]))
    (batch, new), past = feed["input_ids"].shape, feed["past_value1"].shape[2]
    assert feed["attention_mask"].shape == (batch, past + new)
    assert len({1, batch, new, past}) == 4


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault):
    assert compare(decoder(), decoder(FAULTS[fault]), locate=False) == "values"


@pytest.mark.parametrize("fault", ["clamped positions", "wrong empty past"])
def test_a_fault_is_caught_among_sound_changes_and_anonymous_sizes(fault):
    before = decoder(symbols=NAMINGS["anonymous"])
    after = decoder({**SOUND, **FAULTS[fault]}, symbols=NAMINGS["anonymous"])
    assert compare(before, after) == "values"


def test_a_sound_rewrite_is_equal_down_to_an_empty_past():
    verdict = compare(decoder(), decoder(SOUND))
    assert verdict == "equal", verdict.message
    pasts = [shape[2] for shape in verdict.evidence["sizes"]["past_key0"]]
    assert min(pasts) == 0
    assert verdict.evidence["unexercised"] == []


def test_a_window_too_long_to_try_is_undecided():
    before = decoder(window=500_000)
    verdict = compare(before, decoder(FAULTS["dropped window"]))
    assert verdict == "undecided"
    assert "a size past of about 4999" in verdict.detail and "--size past=" in verdict.detail
    sizes = {"past": (0, 64), "sequence": (1, 16)}
    assert compare(before, decoder(FAULTS["dropped window"]), sizes=sizes) == "equal"


def test_the_same_long_window_in_other_words_is_equal():
    mirrored = {r"Less\(distance, window\)": "Greater(window, distance)"}
    assert compare(decoder(window=500_000), decoder(mirrored, window=500_000)) == "equal"


def test_a_search_for_sizes_runs_nothing_vast():
    text = """(float[N] x) => (float[?,?] y) {
        a = Unsqueeze(x, second) b = Unsqueeze(a, second) square = Mul(a, x) cube = Mul(b, square)
        y = Reshape(cube, shape) }"""
    picky = model(text, second=[1], shape=[10007, 10009])
    verdict = compare(picky, picky)
    assert verdict == "undecided"
    assert "rejects all that was tried" in verdict.detail
