"""The tests that every transform gets."""

from typing import ClassVar

import pytest

from onnx_conformance import registry
from onnx_conformance.cases import Case, Options
from onnx_conformance.cases.catalogue import cases_of, pattern_of
from onnx_conformance.suite.conformance import Conformance
from onnx_conformance.suite.flags import profile_of
from onnx_conformance.suite.parameters import CaseParameter, case_parameters


class FamilyTests:
    """Subclass it with a `family`, and each transform in that family's folder is tested."""

    family: ClassVar[str]

    def test_rewrite(self, conformance: Conformance, transform: str, case: CaseParameter) -> None:
        """The result is valid, keeps its interface and its outputs, and has the expected shape."""
        conformance.check(transform, case)

    def test_strategy(self, conformance: Conformance, transform: str) -> None:
        """The same for drawn opsets, types, shapes, attributes and constants."""
        conformance.check_strategy(transform, pattern_of(transform))

    def test_varied(self, conformance: Conformance, transform: str, case: Case) -> None:
        """The same for a TestCase's torch module at other shapes and constants."""
        exports = registry.test_cases_module().varied(case.name)
        draws = exports.map(lambda model: Case("draw", model, after=case.after))
        conformance.check_varied(transform, case.name, draws)

    def test_golden(self, conformance: Conformance, transform: str, case: Case) -> None:
        """The result is the stored graph."""
        conformance.check_golden(golden_key(transform, case), transform, case)

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        transforms = registry.transform_names(self.family)
        match metafunc.function.__name__:
            case "test_rewrite":
                every_case = profile_of(metafunc.config) == "thorough"
                rows = [
                    it
                    for name in transforms
                    for it in case_parameters(name, cases_of(name), every_case)
                ]
                metafunc.parametrize(("transform", "case"), rows)
            case "test_strategy":
                metafunc.parametrize("transform", transforms)
            case "test_varied":
                _parametrize(metafunc, self.torch_modules())
            case "test_golden":
                _parametrize(metafunc, self._cases())

    @classmethod
    def torch_modules(cls) -> list[tuple[str, Case]]:
        """The TestCases that can be varied. Options name sizes, and so fit one export alone."""
        numbered = registry.test_cases_module().NUMBERED
        return [it for it in cls._cases() if it[1].name in numbered and it[1].options == Options()]

    @classmethod
    def _cases(cls) -> list[tuple[str, Case]]:
        return [(it, case) for it in registry.transform_names(cls.family) for case in cases_of(it)]


def _parametrize(metafunc: pytest.Metafunc, cases: list[tuple[str, Case]]) -> None:
    ids = [f"{transform}-{case.name}" for transform, case in cases]
    metafunc.parametrize(("transform", "case"), cases, ids=ids)


def golden_key(transform: str, case: Case) -> str:
    return f"{registry.family_of(transform)}/{transform}/{case.name}"
