"""The pinned models, which need no torch."""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from onnx_conformance.errors import UsageError
from onnx_conformance.files.external import all_tensors
from onnx_conformance.generators import test_cases
from onnx_conformance.generators.test_cases import NAMES, NUMBERED, load
from onnx_conformance.protos.walk import operators
from tests.test_cases.running import is_valid_and_runs

LINES = Path(__file__).with_name("facts.txt").read_text().splitlines()[1:]
FACTS = {name: facts for name, *facts in (line.split(" | ") for line in LINES)}


def shapes(values):
    all_dims = (value.type.tensor_type.shape.dim for value in values)
    sizes = (",".join(dim.dim_param or str(dim.dim_value) for dim in dims) for dims in all_dims)
    return " ".join(f"[{listed}]" for listed in sizes)


def chains(model):
    """Each pair of operators of which the second reads the first."""
    producers = {name: node.op_type for node in model.graph.node for name in node.output}
    return {(producers.get(name), node.op_type) for node in model.graph.node for name in node.input}


def has_a_shared_constant(model):
    readers = Counter(name for node in model.graph.node for name in node.input)
    constants = [node.output[0] for node in model.graph.node if node.op_type == "Constant"]
    constants += [weight.name for weight in model.graph.initializer]
    return any(readers[name] > 1 for name in constants)


def has_a_static_shape_node(model):
    static = all(dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim)
    return static and ("Conv", "Shape") in chains(model)


@pytest.mark.parametrize("name", NUMBERED)
def test_operators_and_shapes(name):
    model = load(name)
    graph = model.graph
    assert [shapes(graph.input[:1]), shapes(graph.output), " ".join(operators(model))] == FACTS[
        name
    ]
    assert [value.name for value in graph.input[1:]] == [w.name for w in graph.initializer]
    onnx.checker.check_model(model, full_check=True)


@pytest.mark.parametrize("name", NUMBERED)
def test_a_distinct_variant_has_the_same_operators_and_repeats_no_value(name):
    model = load(f"{name}_distinct")
    assert operators(model) == operators(load(name))
    arrays = [numpy_helper.to_array(tensor) for tensor in all_tensors(model)]
    values = np.concatenate([array.ravel() for array in arrays if array.dtype.kind == "f"])
    assert np.unique(values).size == values.size


@pytest.mark.parametrize("name", [name for name in NAMES if name not in NUMBERED])
def test_a_variant_runs(name):
    assert is_valid_and_runs(load(name))


@pytest.mark.parametrize(
    ("name", "holds"),
    [
        ("test_case_11", lambda model: ("Transpose", "Transpose") in chains(model)),
        (
            "test_case_13",
            lambda model: {("Reshape", "Dropout"), ("Dropout", "Flatten")} <= chains(model),
        ),
        ("test_case_18", has_a_shared_constant),
        ("test_case_19", has_a_shared_constant),
        ("test_case_21", has_a_static_shape_node),
    ],
)
def test_a_pattern_variant_holds_what_the_export_lacks(name, holds):
    assert not holds(load(name))
    assert holds(load(f"{name}_pattern"))


def test_the_pins_are_small_and_as_they_would_be_written():
    folder = test_cases.pin_path("relu6").parent
    assert {path.stem for path in folder.glob("*.onnxtxt")} == set(NAMES)
    for name in NAMES:
        text = test_cases.pin_path(name).read_text()
        assert len(text) < 100_000
        assert text == test_cases.pin_text(name, load(name))


def test_a_weight_that_a_pin_would_lose_is_refused():
    model = load("test_case_23")
    for weight in model.graph.initializer:
        weight.doc_string = ""
    with pytest.raises(ValueError, match="not seeded"):
        test_cases.pin_text("test_case_23", model)


def test_each_load_is_a_fresh_copy():
    del load("test_case_01").graph.node[:]
    assert operators(load("test_case_01")) == ["Gemm", "Gemm"]


def test_an_unknown_name_is_a_usage_error():
    with pytest.raises(UsageError, match="test_case_33: no such TestCase"):
        load("test_case_33")


def test_loading_imports_no_torch():
    script = (
        "import sys; from onnx_conformance.generators.test_cases import load; "
        "load('relu6'); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
