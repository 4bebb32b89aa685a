"""The models under `--models`."""

from onnx_conformance.results.judgement import USER_MODELS
from onnx_conformance.suite.flags import path_option
from onnx_conformance.suite.user_models import cases_in


def pytest_generate_tests(metafunc):
    cases = cases_in(path_option(metafunc.config, "models"))
    metafunc.parametrize("case", cases, ids=[f"{USER_MODELS}-{case.name}" for case in cases])


def test_rewrite(conformance, case):
    conformance.check(USER_MODELS, case)


def test_golden(conformance, case):
    conformance.check_golden(f"{USER_MODELS}/{case.name}", USER_MODELS, case)
