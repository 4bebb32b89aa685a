"""Several operators that spell out one become that operator."""

from onnx_conformance import assert_equivalent, optimize
from onnx_conformance.cases.catalogue import pattern_of
from onnx_conformance.protos.walk import operator_counts
from onnx_conformance.suite.family import (
    each_case_of,
    each_golden_of,
    each_transform_of,
    golden_key,
)


class TestComposites:
    family = "composites"

    @each_case_of(family)
    def test_rewrite(self, conformance, transform, case):
        result = conformance.optimize(transform, case)
        result.assert_same_outputs()
        result.assert_expected_structure()

    @each_transform_of(family)
    def test_strategy(self, conformance, transform):
        conformance.check_strategy(transform, pattern_of(transform))

    @each_golden_of(family)
    def test_golden(self, conformance, transform, case):
        conformance.check_golden(golden_key(transform, case), transform, case)


def test_a_clip_is_no_hard_swish(relu6):
    kept = optimize(relu6, ["fuse_hard_swish"], verify=False)
    assert operator_counts(kept)["Clip"] == 1
    assert operator_counts(kept)["HardSwish"] == 0
    assert_equivalent(relu6, kept)
