from onnx_conformance.suite import FamilyTests


class TestDeployment(FamilyTests):
    family = "deployment"
