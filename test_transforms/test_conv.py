from onnx_conformance.suite import FamilyTests


class TestConv(FamilyTests):
    family = "conv"
