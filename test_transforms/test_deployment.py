"""Models as they are prepared for a deployment target."""

from onnx_conformance import assert_equivalent, optimize
from onnx_conformance.cases.catalogue import pattern_of
from onnx_conformance.protos.walk import operator_counts
from onnx_conformance.suite.family import (
    each_case_of,
    each_golden_of,
    each_transform_of,
    golden_key,
)


class TestDeployment:
    family = "deployment"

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


def test_relu6_becomes_the_plugin(relu6):
    lowered = optimize(relu6, ["replace_clip_with_plugin"], verify=False)
    assert operator_counts(lowered)["Clip"] == 0
    assert_equivalent(relu6, lowered)
