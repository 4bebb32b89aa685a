import ast
from collections import Counter
from pathlib import Path

import onnx_conformance


def test_no_two_classes_of_the_harness_share_a_name():
    files = Path(onnx_conformance.__file__).parent.rglob("*.py")
    statements = (it for path in files for it in ast.parse(path.read_bytes()).body)
    names = Counter(it.name for it in statements if isinstance(it, ast.ClassDef))
    assert "Verdict" in names
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []
