"""Layout changes around a matrix product go, and products of one tensor become one."""

from onnx_conformance import assert_equivalent, optimize
from onnx_conformance.cases.catalogue import pattern_of
from onnx_conformance.protos.walk import operator_counts
from onnx_conformance.suite.family import (
    each_case_of,
    each_golden_of,
    each_transform_of,
    golden_key,
)


class TestMatmul:
    family = "matmul"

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


def test_products_of_different_tensors_stay_apart(test_case_08):
    kept = optimize(test_case_08, ["fuse_sibling_matmuls"], verify=False)
    assert operator_counts(kept)["MatMul"] == 2
    assert_equivalent(test_case_08, kept)
