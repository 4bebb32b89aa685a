"""Nodes of one kind in a row become one node, or none."""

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


class TestChains:
    family = "chains"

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


def test_two_casts_become_one(test_case_12):
    fused = optimize(test_case_12, ["fuse_casts"], verify=False)
    assert operator_counts(fused)["Cast"] == 3
    assert_equivalent(test_case_12, fused)


def test_means_in_a_row_become_one(test_case_17):
    fused = optimize(test_case_17, ["fuse_reduce_means"], verify=False)
    assert operator_counts(fused)["ReduceMean"] == 3
    assert_equivalent(test_case_17, fused)
