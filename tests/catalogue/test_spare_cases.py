from benchmarks.standing.causes import every_label
from onnx_conformance.cases.catalogue import SPARE_CASES, all_cases_of, cases_of, is_spare


def test_no_case_that_shows_a_labelled_cause_is_spare():
    assert [it for it in every_label() if is_spare(it.transform, it.case)] == []


def test_the_default_run_lacks_the_spare_cases_and_no_others():
    left_out = {
        f"{family}/{name}"
        for family in ("operators", "mutants")
        for name in {it.name for it in cases_of(family)} - {it.name for it in all_cases_of(family)}
    }
    assert left_out == set(SPARE_CASES.read_text("ascii").split()) != set()
