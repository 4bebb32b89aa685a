from onnx_conformance.suite import FamilyTests


class TestChains(FamilyTests):
    family = "chains"
