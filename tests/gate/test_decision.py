import itertools

import pytest

from onnx_conformance.gate import Baseline, decide
from onnx_conformance.oracle.verdict import FAULTS, VERDICTS
from onnx_conformance.results import Result
from onnx_conformance.results.result import STRUCTURES


def result(words):
    return Result("fuse", "case", *words.split())


def decided(now, baseline, required=False):
    decision = decide(result(now), baseline, required)
    return " ".join(filter(None, [decision.outcome, decision.notice]))


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ("equal applied", "pass"),
        ("equal missed", "pass"),
        ("undecided applied", "skip"),
        *((fault, "fail") for fault in FAULTS),
    ],
)
def test_without_a_baseline(now, expected):
    assert decided(now, None) == expected


@pytest.mark.parametrize(
    ("known", "now", "expected"),
    [
        ("equal applied", "equal applied", "pass"),
        ("equal missed", "equal missed", "pass"),
        ("equal applied", "equal", "pass"),
        ("equal applied", "values applied", "fail"),
        ("equal missed", "values applied", "fail"),
        ("undecided", "crash", "fail"),
        ("values", "shape", "fail"),
        ("equal applied", "equal missed", "fail"),
        ("values applied", "values missed", "fail"),
        ("undecided applied", "undecided missed", "fail"),
        ("equal", "undecided", "fail"),
        ("values applied", "values applied", "xfail"),
        ("values missed", "values applied", "xfail"),
        ("undecided", "undecided", "skip"),
        ("values", "undecided", "skip"),
        ("values applied", "equal applied", "pass improved"),
        ("values applied", "equal missed", "pass improved"),
        ("undecided", "equal", "pass improved"),
        ("equal missed", "equal applied", "pass improved"),
    ],
)
def test_against_a_recorded_case(known, now, expected):
    assert decided(now, Baseline([result(known)])) == expected


@pytest.mark.parametrize(
    ("now", "expected"),
    [("equal missed", "pass"), ("values", "xfail"), ("undecided", "skip")],
)
def test_a_case_that_the_baseline_lacks_only_warns(now, expected):
    assert decided(now, Baseline()) == f"{expected} unrecorded"


@pytest.mark.parametrize("baseline", [None, Baseline(), Baseline([result("equal missed")])])
def test_a_required_rewrite_must_be_applied_whatever_the_baseline(baseline):
    assert decided("equal missed", baseline, required=True) == "fail"
    assert decided("undecided missed", baseline, required=True) == "fail"
    assert decided("equal applied", baseline, required=True).startswith("pass")
    assert decided("equal", baseline, required=True).startswith("pass")


def test_every_result_passes_its_own_baseline_quietly():
    for verdict, structure in itertools.product(VERDICTS, STRUCTURES):
        now = Result("fuse", "case", verdict, structure)
        decision = decide(now, Baseline([now]), required=False)
        assert (decision.outcome == "pass") == (verdict == "equal")
        assert decision.outcome != "fail"
        assert decision.notice is None


def test_a_known_draw_does_not_hide_another():
    baseline = Baseline([Result("fuse", "draw_a", "values"), Result("fuse", "draw_b", "equal")])
    decision = decide(Result("fuse", "draw_b", "values"), baseline, required=False)
    assert (decision.outcome, decision.reason) == (
        "fail",
        "new fault: values; the baseline has equal",
    )
