"""Operators that a small accelerator lacks."""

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


class TestLowering:
    family = "lowering"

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


def test_sub_becomes_add(test_case_30):
    lowered = optimize(test_case_30, ["defuse_sub"], verify=False)
    assert operator_counts(lowered)["Sub"] == 0
    assert_equivalent(test_case_30, lowered)


def test_split_becomes_slices(test_case_22):
    lowered = optimize(test_case_22, ["replace_split_with_slices"], verify=False)
    assert operator_counts(lowered)["Split"] == 0
    assert_equivalent(test_case_22, lowered)
