"""Log after Softmax. Before opset 13, Softmax works on all axes from `axis` on, by default 1."""

from onnx_conformance.cases import Case, Sketch, none_of, pattern

from .._shared.formulas import Formula
from ._steps import softmax

FUSED = none_of("Log")

logs = Formula(inputs="float[3,3,3] x", p="Softmax<axis=1>(x)", y="Log(p)")

CASES = [
    Case("middle_axis", logs(), FUSED),
    Case("first_axis", logs(p="Softmax<axis=0>(x)"), FUSED),
    Case("negative_axis", logs(p="Softmax<axis=-3>(x)"), FUSED),
    Case("default_axis", logs(p="Softmax(x)"), FUSED),
    Case("default_axis_in_opset_11", logs(p="Softmax(x)", opset=11), FUSED),
    Case("first_axis_in_opset_9", logs(p="Softmax<axis=0>(x)", opset=9), FUSED),
    Case("float64", logs(inputs="double[3,3,3] x"), FUSED),
    Case("epsilon_in_between", logs(q="Add(p, epsilon)", y="Log(q)", epsilon=1e-3)),
    Case("transpose_in_between", logs(q="Transpose(p)", y="Log(q)")),
    Case("log_comes_first", logs(a="Abs(x)", p="Log(a)", y="Softmax(p)")),
    Case("log_of_sigmoid", logs(p="Sigmoid(x)")),
    Case("axis_of_size_1", logs(inputs="float[3,1,3] x"), FUSED),
    Case("old_softmax_from_an_axis_of_size_1", logs(inputs="float[3,1,3] x", opset=11), FUSED),
    Case("softmax_of_softmax", logs(y="Softmax<axis=1>(p)")),
]


@pattern()
def draw(g: Sketch) -> None:
    p = softmax(g, g.source(dtypes=("float32", "float32", "float64")))
    g.op("Log", p)
    if g.rarely():
        g.output(p)
