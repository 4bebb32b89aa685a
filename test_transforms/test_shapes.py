"""Arithmetic on shapes, and tensors that are cut into parts."""

from onnx_conformance import assert_equivalent, optimize
from onnx_conformance.cases.catalogue import pattern_of
from onnx_conformance.protos.walk import operator_counts
from onnx_conformance.suite.family import (
    each_case_of,
    each_golden_of,
    each_torch_module_of,
    each_transform_of,
    golden_key,
)


class TestShapes:
    family = "shapes"

    @each_case_of(family)
    def test_rewrite(self, conformance, transform, case):
        result = conformance.optimize(transform, case)
        result.assert_same_outputs()
        result.assert_expected_structure()

    @each_transform_of(family)
    def test_strategy(self, conformance, transform):
        conformance.check_strategy(transform, pattern_of(transform))

    @each_torch_module_of(family)
    def test_varied(self, conformance, transform, case):
        conformance.check_torch_module(transform, case)

    @each_golden_of(family)
    def test_golden(self, conformance, transform, case):
        conformance.check_golden(golden_key(transform, case), transform, case)


def test_a_constant_target_needs_no_folding(test_case_21):
    kept = optimize(test_case_21, ["fold_shape"], verify=False)
    assert operator_counts(kept)["Reshape"] == 1
    assert_equivalent(test_case_21, kept)
