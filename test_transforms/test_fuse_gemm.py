from onnx_conformance.suite import FamilyTests


class TestFuseGemm(FamilyTests):
    family = "fuse_gemm"
