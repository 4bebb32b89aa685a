from itertools import cycle, islice

import pytest

from onnx_conformance.gate import Baseline, blindness
from onnx_conformance.gate.unsteady import Unsteadiness
from onnx_conformance.results import Result

EQUAL, CRASH = (Result("fuse_relus", "opset_9", it) for it in ("equal", "crash"))
MISS = Result("fuse_relus", "opset_9", "equal", "missed")


@pytest.mark.parametrize(
    ("baseline", "is_refused"),
    [
        (Baseline([EQUAL], "onnxslim"), True),
        (Baseline([CRASH], "reference"), False),
        (Baseline([CRASH]), True),
        (Baseline([MISS]), True),
        (Baseline([EQUAL, Result("user_models", "net", "crash")]), False),
    ],
)
def test_the_reference_is_not_held_to_anothers_baseline(baseline, is_refused):
    assert bool(blindness.forgotten_optimizer(baseline, strict_initializers=False)) == is_refused


def test_draws_that_two_seeds_share_by_chance_are_no_gate():
    draws = [Result("fuse_relus", f"draw_{number}", "equal") for number in range(9)]
    assert "only 2 of the 9" in blindness.nothing_gated(draws, Baseline(draws[:2]), seed="5")
    assert blindness.nothing_gated(draws, Baseline(draws), seed="5") is None
    assert blindness.nothing_gated(draws, Baseline(draws[:2]), seed=None) is None


def test_declining_every_case_does_not_meet_a_requirement():
    results = [EQUAL, Result("fuse_casts", "widened_twice", "undecided")]
    assert blindness.nothing_required(results, ["fuse_*"]) == []
    assert len(blindness.nothing_required(results, ["fuse_casts"])) == 1


def test_a_baseline_holds_for_one_opset():
    assert "with --opset=13" in blindness.other_opset(Baseline(opset=13), None)
    assert blindness.other_opset(Baseline(opset=13), 13) is None


@pytest.mark.parametrize(("pattern", "outcome"), [("0001", "xfail"), ("01", "fail"), ("1", "fail")])
def test_only_a_rare_fault_is_excused(pattern, outcome):
    verdicts = ("crash" if it == "1" else "equal" for it in islice(cycle(pattern), 30))
    assert Unsteadiness().if_rare(CRASH, EQUAL, verdicts).outcome == outcome


def test_only_a_few_cases_are_excused():
    unsteadiness = Unsteadiness()
    for _ in range(8):
        assert unsteadiness.may_excuse(CRASH, EQUAL)
        unsteadiness.if_shared(CRASH, EQUAL, iter(["equal", "crash"]))
    assert not unsteadiness.may_excuse(CRASH, EQUAL)
