"""Fresh exports of the torch modules."""

import pytest
from hypothesis import find, given, settings
from onnx import numpy_helper

from onnx_conformance.files.external import all_tensors
from onnx_conformance.generators import test_cases
from onnx_conformance.generators.test_cases import NAMES, export, load, varied
from onnx_conformance.goldens import difference
from onnx_conformance.protos.walk import operators
from tests.test_cases.running import is_valid_and_runs

pytest.importorskip("torch")
QUICK = settings(max_examples=3, deadline=None, derandomize=True, database=None)


@pytest.mark.parametrize("name", NAMES)
def test_an_export_is_quiet_and_is_its_pin(name, capfd, recwarn):
    model, pinned = export(name), load(name)
    assert difference(test_cases.pin_path(name).read_text(), model) is None
    assert [node.name for node in model.graph.node] == [node.name for node in pinned.graph.node]
    assert [t.raw_data for t in all_tensors(model)] == [t.raw_data for t in all_tensors(pinned)]
    assert capfd.readouterr() == ("", "")
    assert not recwarn.list


@pytest.mark.parametrize("name", [name for name in NAMES if name not in test_cases.DISTINCT])
def test_varied_exports_run_and_keep_their_operators(name):
    @QUICK
    @given(varied(name))
    def check(model):
        assert is_valid_and_runs(model)
        assert set(operators(model)) >= set(operators(load(name)))

    check()


def test_sizes_and_constants_do_vary():
    def differs(model):
        (offset,) = (node.attribute[0].t for node in model.graph.node if node.op_type == "Constant")
        rows, columns = model.graph.initializer[0].dims
        return rows != columns and numpy_helper.to_array(offset) < 0

    found = find(varied("test_case_02"), differs, settings=settings(QUICK, max_examples=50))
    assert operators(found) == ["Gemm", "Sub", "Gemm"]
