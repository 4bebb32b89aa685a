from onnx_conformance.suite import FamilyTests


class TestLowering(FamilyTests):
    family = "lowering"
