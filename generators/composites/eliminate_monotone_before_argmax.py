"""ArgMax or ArgMin after a function that keeps the order, reverses it, or makes ties.

No model takes the ArgMax of a NaN, which the specification leaves open.
"""

from onnx_conformance.cases import Case, Sketch, none_of, pattern, weights

from .._shared.formulas import Formula
from ._steps import softmax

GONE = none_of("Softmax", "LogSoftmax", "Log", "Sqrt", "Exp")

search = Formula(inputs="float[4,4,4] x", f="Softmax<axis=1>(x)", y="ArgMax<axis=1>(f)")

CASES = [
    Case("softmax_along_the_axis", search(), GONE),
    Case("log_softmax", search(f="LogSoftmax<axis=1>(x)"), GONE),
    Case("argmin_of_log_softmax", search(f="LogSoftmax<axis=1>(x)", y="ArgMin<axis=1>(f)"), GONE),
    Case("axis_from_either_end", search(f="Softmax<axis=-2>(x)"), GONE),
    Case("axis_is_dropped", search(y="ArgMax<axis=1, keepdims=0>(f)"), GONE),
    Case(
        "last_axis_in_opset_11",
        search(f="Softmax<axis=2>(x)", y="ArgMax<axis=-1>(f)", opset=11),
        GONE,
    ),
    Case("old_softmax_covers_later_axes", search(y="ArgMax<axis=2>(f)", opset=11)),
    Case("log_of_magnitudes", search(a="Abs(x)", f="Log(a)"), GONE),
    Case("exp_of_bounded_values", search(a="Sin(x)", f="Exp(a)"), GONE),
    Case(
        "last_of_equal_elements",
        search(a="Relu(x)", f="Sqrt(a)", y="ArgMin<axis=1, select_last_index=1>(f)"),
        GONE,
    ),
    Case("softmax_along_a_later_axis", search(f="Softmax<axis=2>(x)")),
    Case("softmax_along_an_earlier_axis", search(f="Softmax<axis=0>(x)")),
    Case("log_softmax_along_another_axis", search(f="LogSoftmax<axis=2>(x)")),
    Case("default_axes_differ", search(f="Softmax(x)", y="ArgMax(f)")),
    Case("default_softmax_axis_is_the_last", search(f="Softmax(x)")),
    Case("default_argmax_axis_is_the_first", search(y="ArgMax(f)")),
    Case("old_softmax_leaves_out_earlier_axes", search(y="ArgMax<axis=0>(f)", opset=11)),
    Case("exp", search(f="Exp(x)")),
    Case("sigmoid", search(f="Sigmoid(x)")),
    Case("relu_makes_ties", search(f="Relu(x)")),
    Case("clip_makes_ties", search(f="Clip(x, low, high)", low=-0.25, high=0.25)),
    Case("floor_makes_ties", search(f="Floor(x)")),
    Case("cast_makes_ties", search(f="Cast<to=6>(x)")),
    Case("neg_reverses_the_order", search(f="Neg(x)")),
    Case("reciprocal_reverses_the_order", search(f="Reciprocal(x)")),
    Case("negative_factor", search(f="Mul(x, c)", c=-2.0)),
    Case("negative_slope", search(f="LeakyRelu<alpha=-2.0>(x)")),
    Case("shift_varies_along_the_axis", search(f="Add(x, c)", c=weights(4, 1))),
    Case("abs_is_not_monotone", search(f="Abs(x)")),
    Case(
        "last_of_ties_after_relu", search(f="Relu(x)", y="ArgMin<axis=1, select_last_index=1>(f)")
    ),
    Case("argmin_of_softmax", search(y="ArgMin<axis=1>(f)")),
]


@pattern()
def draw(g: Sketch) -> None:
    x = g.source(dtypes=("float32",))
    axis = g.integer(0, x.rank - 1)
    if g.rarely(3):
        y = x
        for op in g.pick((["Abs", "Sqrt"], ["Relu", "Sqrt"], ["Abs", "Log"], ["Sin", "Exp"])):
            y = g.op(op, y)
    elif g.rarely(4):
        y = g.op(g.pick(("Relu", "Neg", "Abs", "Floor", "Tanh")), x)
    else:
        y = softmax(g, x, g.pick(("Softmax", "LogSoftmax")))
    g.op(
        g.pick(("ArgMax", "ArgMax", "ArgMin")),
        y,
        axis=None if g.rarely(4) else g.axis(axis, x.rank),
        keepdims=g.maybe(0, 1),
        select_last_index=g.maybe(1, 0) if g.has("ArgMax", "select_last_index") else None,
    )
