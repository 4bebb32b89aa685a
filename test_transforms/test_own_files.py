"""The models under `--models`."""

from onnx_conformance.cases.user_models import cases_in
from onnx_conformance.results.judgement import USER_MODELS
from onnx_conformance.suite.flags import path_option
from onnx_conformance.suite.parameters import CaseParameter, parametrize


def pytest_generate_tests(metafunc):
    folder = path_option(metafunc.config, "models")
    cases = cases_in(folder) if folder else []
    if metafunc.function is test_rewrite:
        cases = map(CaseParameter, cases)
    parametrize(metafunc, [(USER_MODELS, case) for case in cases])


def test_rewrite(conformance, transform, case):
    conformance.check(transform, case)


def test_golden(conformance, transform, case):
    conformance.check_golden(f"{transform}/{case.name}", transform, case)
