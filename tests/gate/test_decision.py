import itertools

import pytest

from onnx_conformance.gate import Baseline, Header, decide
from onnx_conformance.oracle.verdict import FAULTS, VERDICTS
from onnx_conformance.results import Result
from onnx_conformance.results.fault import Fault
from onnx_conformance.results.result import STRUCTURES


def result(words):
    return Result("fuse_relus", "case", *words.split())


def decided(now, baseline, required=False):
    decision = decide(result(now), baseline, required)
    return decision.outcome + " improved" * decision.is_better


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
    assert decided(now, Baseline()) == expected


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("user_models/recorded+more", "fail"),
        ("mine/added", "fail"),
        ("mine/added+if_body", "fail"),
        ("mine/recorded+new_context", "xfail"),
        ("mine/draw_0a", "xfail"),
        ("operators/added", "xfail"),
    ],
)
def test_a_faulty_case_that_no_upgrade_brought_fails(key, expected):
    baseline = Baseline(Result(it, "recorded", "equal") for it in ("mine", "user_models"))
    assert decide(Result(*key.split("/"), "values"), baseline, False).outcome == expected


def test_a_partial_baseline_excuses_no_fault_that_it_lacks():
    assert decided("values", Baseline(header=Header(incomplete=True))) == "fail"


@pytest.mark.parametrize(
    ("known", "now", "expected"),
    [
        ("a:values b:crash", "a:values", "xfail improved"),
        ("a:values", "a:values b:values", "fail"),
        ("a:values", "a:values b:undecided", "fail"),
        ("a:values", "a:undecided", "skip"),
        ("a:undecided", "a:undecided b:undecided", "fail"),
    ],
)
def test_each_graph_is_gated_on_its_own(known, now, expected):
    def bundle(words):
        pairs = [it.split(":") for it in words.split()]
        faults = tuple(Fault(graph=graph, verdict=verdict) for graph, verdict in pairs)
        return Result("operators", "case", faults[0].verdict, faults=faults)

    decision = decide(bundle(now), Baseline([bundle(known)]), required=False)
    assert decision.outcome + " improved" * decision.is_better == expected


@pytest.mark.parametrize("baseline", [None, Baseline(), Baseline([result("equal missed")])])
def test_a_required_rewrite_must_be_applied_whatever_the_baseline(baseline):
    assert decided("equal missed", baseline, required=True) == "fail"
    assert decided("undecided missed", baseline, required=True) == "fail"
    assert decided("equal applied", baseline, required=True).startswith("pass")
    assert decided("equal", baseline, required=True).startswith("pass")


def test_every_result_passes_its_own_baseline_quietly():
    for verdict, structure in itertools.product(VERDICTS, STRUCTURES):
        now = Result("fuse_relus", "case", verdict, structure)
        decision = decide(now, Baseline([now]), required=False)
        assert (decision.outcome == "pass") == (verdict == "equal")
        assert decision.outcome != "fail"
        assert not decision.is_better


def test_a_known_draw_does_not_hide_another():
    baseline = Baseline([Result("fuse", "draw_a", "values"), Result("fuse", "draw_b", "equal")])
    decision = decide(Result("fuse", "draw_b", "values"), baseline, required=False)
    assert (decision.outcome, decision.reason) == (
        "fail",
        "new fault: wrong values, in place of a sound result",
    )
