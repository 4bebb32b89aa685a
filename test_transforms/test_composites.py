from onnx_conformance.suite import FamilyTests


class TestComposites(FamilyTests):
    family = "composites"
