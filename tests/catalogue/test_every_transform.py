"""What every transform must bring, so that the suite's passing means something."""

import onnx
import pytest

from onnx_conformance import registry, rewrite
from onnx_conformance.cases.catalogue import all_cases_of, cases_of, pattern_of
from onnx_conformance.cases.draws import Draws
from onnx_conformance.oracle import why_unrunnable
from onnx_conformance.protos.walk import operators
from tests.catalogue.schema_coverage import undrawn_features

pytestmark = pytest.mark.parametrize("transform", registry.transform_names())
DRAWS = 40


def test_has_positive_and_guard_cases(transform):
    cases = cases_of(transform)
    assert any(case.expect for case in cases)
    assert any(case.expect is None for case in cases)
    assert len({case.name for case in cases}) == len(cases)


def test_cases_are_valid_and_positive_ones_hold_their_pattern(transform):
    cases = list(all_cases_of(transform))
    for case in cases:
        onnx.checker.check_model(case.model(), full_check=True)
    positives = [case for case in cases if case.expect]
    assert [case.name for case in positives if case.expect.is_met(case.model())] == []


def test_strategy_runs_and_often_fires(transform):
    draws = list(Draws(pattern_of(transform).strategy(), DRAWS, seed=0))
    reasons = [why_unrunnable(case.model()) for case in draws]
    runnable = [case for case, reason in zip(draws, reasons, strict=True) if reason is None]
    assert len(runnable) >= 0.8 * DRAWS, list(filter(None, reasons))

    results = [rewrite.apply(it.model(), [transform], options=it.options) for it in runnable]
    changed = sum(result != case.model() for case, result in zip(runnable, results, strict=True))
    assert changed >= 0.25 * len(runnable)
    if "simplify" in rewrite.load_transform(transform).presets:
        for case, result in zip(runnable, results, strict=True):
            assert len(operators(result)) <= len(operators(case.model())), "simplify added a node"


def test_strategy_draws_what_the_schemas_allow(transform):
    pattern = pattern_of(transform)
    roots = [op for op in rewrite.load_transform(transform).roots if op != rewrite.ANY]
    assert undrawn_features(pattern, roots) == []
    assert all(len(reason.split()) >= 3 for reason in pattern.excused.values())
