from onnx_conformance.suite import FamilyTests


class TestNoOps(FamilyTests):
    family = "no_ops"
