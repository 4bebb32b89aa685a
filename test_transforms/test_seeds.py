"""Graphs that no reference transform is about. What an optimizer makes of them must be sound."""

from onnx_conformance.suite.family import each_case_of


class TestSeeds:
    family = "seeds"

    @each_case_of(family)
    def test_rewrite(self, conformance, transform, case):
        conformance.optimize(transform, case).assert_same_outputs()
