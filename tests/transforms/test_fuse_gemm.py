import pytest

from onnx_conformance.cases.catalogue import cases_of
from onnx_conformance.generators import test_cases
from onnx_conformance.protos.walk import operators
from onnx_conformance.rewrite import apply


@pytest.mark.parametrize("variant", ["", "_distinct"])
@pytest.mark.parametrize(
    ("transform", "number", "left"),
    [
        ("fuse_gemm_gemm", 1, "Gemm"),
        ("fuse_gemm_gemm", 2, "Gemm Sub Gemm"),
        ("fuse_gemm_gemm", 5, "Gemm Sub Gemm"),
        ("fuse_gemm_batchnorm", 7, "Gemm Gemm"),
        ("fuse_gemm_matmul_add", 8, "Gemm Mul Mul Gemm"),
        ("fuse_gemm_matmul_add", 9, "MatMul Add Mul Mul MatMul Add"),
        ("fuse_gemm_mul_add", 16, "Gemm Add Add"),
    ],
)
def test_alone_on_the_test_cases(transform, number, left, variant):
    result = apply(test_cases.load(f"test_case_{number:02}{variant}"), [transform])
    assert operators(result) == left.split()


def test_a_bottleneck_is_not_multiplied_out():
    bottleneck = next(case for case in cases_of("fuse_gemm_gemm") if case.name == "bottleneck")
    assert operators(apply(bottleneck.model(), ["fuse_gemm_gemm"])) == ["Gemm", "Gemm"]
