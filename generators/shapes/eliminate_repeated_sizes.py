"""The shapes of two tensors, which may or may not be the same."""

from typing import Any

import numpy as np

from onnx_conformance.cases import Case, ModelSource, Sketch, at_most, model, pattern, weights

from .._shared.layout import slice_of, transpose, unsqueeze
from ._measuring import partly_dynamic, shape_of

MERGED = at_most(Shape=1)


def both(inputs: str, t: str, a: str = "Neg(s)", b: str = "Abs(r)", **more: Any) -> ModelSource:
    """The outputs a and b read s and r, the shapes of x and t."""
    body = f"t = {t}  s = Shape(x)  r = Shape(t)  a = {a}  b = {b}"
    return model(f"({inputs}) => (t, a, b) {{ {body} }}", **more)


def picked(inputs: str, t: str, first: Any, second: Any) -> ModelSource:
    body = f"""t = {t}  s = Shape(x)  r = Shape(t)
        m = Gather(s, first)  n = Gather(r, second)  a = Neg(m)  b = Abs(n)"""
    return model(f"({inputs}) => (t, a, b) {{ {body} }}", first=first, second=second)


CASES = [
    Case("through_an_elementwise_operator", both("float[N,M] x", "Relu(x)"), MERGED),
    Case("anonymous_dimensions", both("float[?,?] x", "Relu(x)"), MERGED),
    Case("one_dimension_that_moved", picked("float[N,M] x", "Transpose(x)", 0, 1), MERGED),
    Case("transposed", both("float[N,M] x", "Transpose(x)")),
    Case("anonymous_dimensions_of_two_inputs", both("float[?] x, float[?] z", "Relu(z)")),
    Case("broadcast", both("float[N] x", "Add(x, c)", c=weights(3))),
    Case("scalar_and_vector", picked("float[N,M] x", "Relu(x)", 0, [0])),
    Case("both_are_outputs", both("float[N,M] x", "Relu(x)", "Shape(x)", "Shape(t)")),
    Case(
        "earlier_shape_has_lost_its_reader",
        model(
            """(float[N,M] x) => (a, b, c) {
                s = Shape(x)  m = Gather(s, first)  a = Neg(m)
                t = Transpose(x)  r = Shape(t)  n = Gather(r, second)  b = Abs(n)
                u = Relu(t)  q = Shape(u)  c = Neg(q)
            }""",
            first=0,
            second=1,
        ),
    ),
    Case(
        "different_types",
        model(
            """(float[N,M] x) => (a, b) {
                s = Shape(x)  narrow = Cast<to=6>(s)
                m = Gather(s, at)  n = Gather(narrow, at)  a = Neg(m)  b = Abs(n)
            }""",
            at=0,
        ),
    ),
    Case(
        "different_arithmetic",
        model(
            """(float[N,M] x) => (a, b) {
                s = Shape(x)  sum = Add(s, s)  square = Mul(s, s)
                m = Gather(sum, at)  n = Gather(square, at)  a = Neg(m)  b = Abs(n)
            }""",
            at=0,
        ),
    ),
    Case(
        "in_both_branches",
        model(
            """(float[N] x, bool go) => (int64[1] y) {
                y = If(go) <
                    then_branch = t () => (int64[1] a) { s = Shape(x)  a = Neg(s) },
                    else_branch = e () => (int64[1] b) { r = Shape(x)  b = Abs(r) }
                >
            }"""
        ),
    ),
    Case(
        "dimension_is_named_like_an_anonymous_one",
        model(
            """(float["?0"] a, float[?] b) => (y) { s = Shape(a)  t = Shape(b)  y = Sub(s, t) }"""
        ),
    ),
    Case(
        "after_a_slice_in_opset_10",
        model(
            """(float[N] x) => (y) {
            t = Slice(x, one, far)  a = Shape(x)  b = Shape(t)  y = Sub(a, b)
        }""",
            one=[1],
            far=[99],
            opset=10,
        ),
    ),
]


@pattern()
def draw(g: Sketch) -> None:
    x = partly_dynamic(g)
    other = transpose(g, x) if g.rarely(3) else g.op("Abs", x)
    for tensor in (x, other):
        sizes = shape_of(g, tensor) if g.rarely(4) else g.op("Shape", tensor)
        if sizes.shape != (0,) and g.rarely(4):
            sizes = g.op("Concat", slice_of(g, sizes), sizes, axis=0)
        elif sizes.shape != (0,) and g.rarely(4):
            at = np.array(g.integer(0, sizes.shape[0] - 1))
            sizes = unsqueeze(g, g.op("Gather", sizes, at, axis=g.maybe(0, g.axis(0, 1))))
        g.op("Neg", sizes)
