import json

import msgspec
import numpy as np
import pytest
from onnx import ModelProto, TensorProto, helper, numpy_helper

from onnx_conformance.results import diagram_of
from onnx_conformance.results.diagram import MOST_NODES, Diagram
from onnx_conformance.results.labels import tensor_label
from tests.gate.samples import model, sketch


def test_constants_read_alike_however_they_are_stored():
    drawn = sketch(
        "(float[N,?] x, float[1] a) => (float[N,?] y) <float[1] a = {2}>"
        "{ b = Constant<value = float[1] {2}>()  y = Gemm<transB=1, alpha=0.1>(x, a, b) }"
    )
    assert drawn["inputs"] == {"x": "float[N,?]"}
    assert drawn["constants"] == {"a": "float[1] 2", "b": "float[1] 2"}
    assert [node["attributes"] for node in drawn["nodes"]] == [["alpha=0.1", "transB=1"]]


def test_subgraphs_and_functions_are_sketched():
    drawn = sketch(
        """(bool c, float x) => (float y) {
            y = If<then_branch = a () => (float p) { p = Neg(x) },
                   else_branch = b () => (float q) { q = local.F<k=1.0>(x) }>(c) }
        <domain: "local", opset_import: ["": 17]>
        F <k> (u) => (v) { v = Elu<alpha: float = @k>(u) }"""
    )
    assert [(n["op"], n["scope"], n["inputs"], n["attributes"]) for n in drawn["nodes"]] == [
        ("Neg", "If.then_branch", ["x"], []),
        ("F", "If.else_branch", ["x"], ["k=1"]),
        ("If", "", ["c", "p", "q"], []),
        ("Elu", "F", ["u"], ["alpha=@k"]),
    ]


def test_a_large_graph_is_cut_around_the_first_difference():
    chain = " ".join(f"t{at + 1} = Neg(t{at})" for at in range(2000))
    large = model(f"(float t0) => (float t2000) {{ {chain} }}")
    large.graph.node[1000].op_type = "Long" * 10_000
    large.graph.node[1000].input.extend(["t0"] * 10_000)
    drawn = diagram_of(large, around="t1000")
    assert ["t1000"] in [node["outputs"] for node in drawn["nodes"]]
    assert drawn["omitted"] == 2000 - MOST_NODES
    assert len(json.dumps(drawn)) < 5000


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_change_in_the_last_digit_shows(size, dtype):
    ones = np.ones(size, dtype)
    nudged = ones.copy()
    nudged[-1] = np.nextafter(dtype(1), dtype(2))
    first, same, other = (tensor_label(numpy_helper.from_array(a)) for a in (ones, ones, nudged))
    assert first == same != other


def test_an_invalid_model_is_sketched():
    broken = ModelProto()
    broken.graph.input.add(name="x")
    broken.graph.initializer.add(name="cut", data_type=TensorProto.FLOAT, dims=[9], raw_data=b"1")
    broken.graph.initializer.add(name="untyped", data_type=999, dims=[-1])
    broken.graph.initializer.add(name="away", data_type=1, data_location=TensorProto.EXTERNAL)
    node = helper.make_node("NOT_UTF8", ["cut", "untyped", "away", "y"], ["y"])
    node.attribute.add(name="typeless")
    broken.graph.node.extend([node, helper.make_node("Constant", [], [])])
    broken.ParseFromString(broken.SerializeToString().replace(b"NOT_UTF8", b"NOT\xffUTF8"))

    drawn = json.loads(json.dumps(diagram_of(broken)))
    assert msgspec.convert(drawn, Diagram) == drawn
    assert [node["op"] for node in drawn["nodes"]] == [r"NOT\xffUTF8", "Constant"]
    assert drawn["constants"] == {
        "cut": "float[9] unreadable",
        "untyped": "?[-1] unreadable",
        "away": "float[] external",
    }
