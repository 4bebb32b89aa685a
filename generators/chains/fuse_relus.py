"""Relu after Relu, and activations that, unlike Relu, change their own result."""

from typing import Any

from onnx_conformance.cases import (
    FLOATS,
    Case,
    ModelSource,
    Sketch,
    at_most,
    model,
    pattern,
    weights,
)

ONE = at_most(Relu=1)


def chain(body: str, x: str = "float[2,4]", **constants: Any) -> ModelSource:
    return model(f"({x} x) => (y) {{ {body} }}", **constants)


TWO = "t = Relu(x)  y = Relu(t)"

CASES = [
    Case("two_in_a_row", chain(TWO), ONE),
    Case("three_in_a_row", chain("t = Relu(x)  u = Relu(t)  y = Relu(u)"), ONE),
    Case("integers", chain(TWO, "int32[2,4]"), ONE),
    Case("opset_9", chain(TWO, opset=9), ONE),
    Case(
        "two_relus_read_the_first",
        model("(float[2,4] x) => (y, z) { t = Relu(x)  y = Relu(t)  z = Relu(t) }"),
        at_most(Relu=2),
    ),
    Case("negation_in_between", chain("t = Relu(x)  u = Neg(t)  y = Relu(u)")),
    Case("shift_in_between", chain("t = Relu(x)  u = Add(t, c)  y = Relu(u)", c=weights(4))),
    Case("leaky_relu_first", chain("t = LeakyRelu(x)  y = Relu(t)")),
    Case("leaky_relu_second", chain("t = Relu(x)  y = LeakyRelu(t)")),
    Case("negative_slope_first", chain("t = LeakyRelu<alpha=-0.5>(x)  y = Relu(t)")),
    Case("two_leaky_relus", chain("t = LeakyRelu<alpha=0.5>(x)  y = LeakyRelu<alpha=0.5>(t)")),
    Case("two_sigmoids", chain("t = Sigmoid(x)  y = Sigmoid(t)")),
    Case(
        "branch_reads_the_first_in_float16",
        model("""(float16[4] x, bool which) => (y, z) {
            t = Relu(x)  u = Relu(t)  y = Relu(u)
            z = If(which) <
                then_branch = negated () => (float16[4] a) { a = Neg(t) },
                else_branch = same () => (float16[4] b) { b = Identity(t) }
            >
        }"""),
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    y = g.source(dtypes=(*FLOATS, "int32") if g.opset >= 14 else FLOATS)
    for _ in range(g.pick((2, 2, 3))):
        y = g.op("Neg" if g.rarely(6) else "Relu", y)
