from onnx_conformance.suite import FamilyTests


class TestWholeGraph(FamilyTests):
    family = "whole_graph"
