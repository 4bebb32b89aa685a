"""What the reference leaves alone or picks, where a sound answer could also be another."""

import pytest

from onnx_conformance import rewrite
from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.protos.walk import operators


def result_of(transform, name, passes=None):
    [case] = (it for it in cases_of(transform) if it.name == name)
    return operators(rewrite.apply(case.model(), passes))


@pytest.mark.parametrize(
    ("transform", "case", "expected"),
    [
        ("fuse_transpose_gemm", "both_factors", ["Gemm"]),
        ("fuse_reshape_matmul", "batch_axes_are_merged", ["MatMul"]),
        ("replace_einsum_with_matmul", "factors_in_reverse", ["MatMul"]),
        ("replace_einsum_with_matmul", "result_is_transposed", ["Gemm"]),
        ("replace_einsum_with_matmul", "attention_scores", ["Einsum"]),
        ("fuse_sibling_matmuls", "query_key_value", ["MatMul", "Split"]),
        ("fuse_sibling_matmuls", "two_share_a_weight", ["MatMul"] * 3),
    ],
)
def test_alone(transform, case, expected):
    assert result_of(transform, case, [transform]) == expected


def test_simplify_prefers_three_gemms_to_a_split_and_three_adds():
    assert result_of("fuse_sibling_matmuls", "matrices_with_biases") == ["Gemm"] * 3
