from onnx_conformance.suite import FamilyTests


class TestMatmul(FamilyTests):
    family = "matmul"
