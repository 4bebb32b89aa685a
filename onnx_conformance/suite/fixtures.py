"""The TestCases as fixtures: `test_case_00` to `test_case_32`, `relu6`, and `test_case` for all."""

import pytest
from onnx import ModelProto

from onnx_conformance import registry

_test_cases = registry.test_cases_module()


@pytest.fixture(name="test_case", params=_test_cases.NUMBERED)
def each_test_case(request: pytest.FixtureRequest) -> ModelProto:
    """Each of the 33 TestCases in turn."""
    model: ModelProto = _test_cases.load(request.param)
    return model


def _fixture_for(name: str) -> object:
    @pytest.fixture(name=name)
    def pinned() -> ModelProto:
        """A fresh copy of the pinned torch export."""
        model: ModelProto = _test_cases.load(name)
        return model

    return pinned


globals().update({f"_{name}": _fixture_for(name) for name in _test_cases.NAMES})
