"""Arithmetic and padding go into the convolution, pool or normalization beside them."""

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


class TestConv:
    family = "conv"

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


def test_added_constants_become_the_bias(test_case_06):
    fused = optimize(test_case_06, ["fuse_conv_add"], verify=False)
    assert operator_counts(fused)["Add"] == 0
    assert_equivalent(test_case_06, fused)


def test_pools_of_one_element_go(test_case_14):
    cleaned = optimize(test_case_14, ["eliminate_nop_pool"], verify=False)
    assert operator_counts(cleaned)["MaxPool"] == 0
    assert operator_counts(cleaned)["AveragePool"] == 0
    assert_equivalent(test_case_14, cleaned)
