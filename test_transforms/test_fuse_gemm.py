"""Arithmetic beside a matrix product goes into one Gemm."""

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


class TestFuseGemm:
    family = "fuse_gemm"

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


def test_two_gemms_become_one(test_case_01):
    fused = optimize(test_case_01, ["fuse_gemm_gemm"], verify=False)
    assert operator_counts(fused)["Gemm"] == 1
    assert_equivalent(test_case_01, fused)


def test_a_gemm_with_a_second_reader_stays(test_case_02):
    kept = optimize(test_case_02, ["fuse_gemm_gemm"], verify=False)
    assert operator_counts(kept)["Gemm"] == 2
    assert_equivalent(test_case_02, kept)


def test_gemm_absorbs_batch_normalization(test_case_07):
    fused = optimize(test_case_07, ["fuse_gemm_batchnorm"], verify=False)
    assert operator_counts(fused)["BatchNormalization"] == 0
    assert_equivalent(test_case_07, fused)
