"""Dead, repeated and constant nodes, constants themselves, control flow and functions."""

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


class TestWholeGraph:
    family = "whole_graph"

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


def test_twin_convs_are_computed_once(test_case_04):
    shared = optimize(test_case_04, ["eliminate_common_subexpressions"], verify=False)
    assert operator_counts(shared)["Conv"] == 2
    assert_equivalent(test_case_04, shared)


def test_constant_sizes_are_folded(test_case_15):
    folded = optimize(test_case_15, ["fold_constants"], verify=False)
    assert operator_counts(folded)["ConstantOfShape"] == 0
    assert operator_counts(folded)["Where"] == 0
    assert_equivalent(test_case_15, folded)
