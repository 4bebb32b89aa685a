from onnx_conformance.suite import FamilyTests


class TestShapes(FamilyTests):
    family = "shapes"
