"""Graphs that no reference transform is about. What an optimizer makes of them must be sound."""

from onnx_conformance.suite.family import each_case_of


class TestSeeds:
    family = "seeds"

    @each_case_of(family)
    def test_rewrite(self, conformance, transform, case):
        result = conformance.optimize(transform, case)
        result.assert_same_outputs()
        result.assert_expected_structure()
