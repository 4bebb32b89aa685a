"""Cases at other opsets, and their traits."""

import numpy as np
import pytest

from onnx_conformance.cases import Case, model, none_of, weights
from onnx_conformance.cases.opsets import at_opset
from onnx_conformance.cases.traits import TRAITS, traits_of
from onnx_conformance.oracle import compare
from onnx_conformance.protos.walk import opset_of

X = "(float[2,3,5] x) => "


@pytest.mark.parametrize(
    ("source", "opset"),
    [
        (model(X + "(y) { y = ReduceMax(x, axes) }", axes=[1]), 13),
        (model(X + "(y) { y = ReduceMax<axes=[1]>(x) }", opset=13), 18),
        (model(X + "(y) { y = Pad(x, pads, v, axes) }", pads=[1, 2], v=3.0, axes=[-1]), 10),
        (model(X + "(y, z) { y, z = Split<axis=2, num_outputs=2>(x) }"), 13),
        (model(X + "(y) { y = Shape<start=1>(x) }"), 13),
        (model(X + "(y) { y = Softmax(x) }"), 11),
        (model(X + "(y) { y = Clip<min=0.5>(x) }", opset=9), 13),
        (model(X + '(y) { y = Resize<axes=[2]>(x, "", scales) }', scales=[2.0]), 11),
        (model(X + "(y) { y = LayerNormalization(x, scale) }", scale=weights(5)), 13),
        (
            model(
                X
                + """(y) { y = own.Top(x) }
                <domain: "own", opset_import: ["": 18]>
                Top (a) => (b) { axes = Constant<value_ints=[0]>()  b = ReduceMax(a, axes) }""",
                domains={"own": 1},
            ),
            13,
        ),
    ],
)
def test_a_converted_case_computes_the_same(source, opset):
    converted = at_opset(Case("case", source), opset).model()
    assert opset_of(converted) == opset
    assert compare(source(), converted)


def test_what_an_opset_cannot_say_has_no_case():
    fed_axes = model("(float[2,3] x, int64[1] axes) => (float[?,?] y) { y = ReduceMax(x, axes) }")
    assert at_opset(Case("case", fed_axes), 13) is None
    scalar_axes = model("(float[2,1] x) => (float[2] y) <int64 a = {1}> { y = Squeeze(x, a) }")
    assert at_opset(Case("case", scalar_axes), 11) is None


def test_an_expectation_lapses_where_an_operator_is_spelled_out():
    case = Case("case", model(X + "(y) { y = HardSwish(x) }"), none_of("Mul"))
    assert at_opset(case, 14).expect is case.expect
    assert at_opset(case, 13).expect is None


def test_traits():
    quantized = model("(int8[N] x) => (y) { y = DequantizeLinear(x, s) }", s=np.float32(2))()
    assert traits_of(quantized) == {"quantized", "dynamic_shapes", "int8", "float32"}
    branching = model("""(bool which) => (y) { y = If(which) <
        then_branch = one () => (double a) { a = Constant<value=double {1}>() },
        else_branch = two () => (double b) { b = Constant<value=double {2}>() }
    > }""")()
    assert traits_of(branching) == {"control_flow", "bool", "float64"} <= set(TRAITS)
