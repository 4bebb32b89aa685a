import pytest

from onnx_conformance.cases import Case
from onnx_conformance.errors import UsageError


def test_a_source_that_gives_no_model_is_named():
    with pytest.raises(UsageError, match="case forgot_to_return gives NoneType, not a ModelProto"):
        Case("forgot_to_return", lambda: None).model()
