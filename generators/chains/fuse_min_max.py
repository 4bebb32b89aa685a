"""Min and Max after one another."""

from typing import Any

import numpy as np

from onnx_conformance.cases import (
    FLOATS,
    NUMBERS,
    Case,
    ModelSource,
    Sketch,
    Value,
    at_most,
    model,
    pattern,
    weights,
)

ONE = at_most(Min_or_Max_or_Clip=1)
MAX_MIN = "t = Max(x, a)  y = Min(t, b)"
MIN_MAX = "t = Min(x, b)  y = Max(t, a)"
MIN_MIN = "t = Min(x, a)  y = Min(t, b)"
MAX_MAX = "t = Max(x, a)  y = Max(t, b)"


def steps(body: str, x: str = "float[4,4] x", **changes: Any) -> ModelSource:
    return model(f"({x}) => (y) {{ {body} }}", **{"a": -0.5, "b": 0.75} | changes)


TWO_INPUTS = "float[4,4] x, float[4,4] z"

CASES = [
    Case("min_after_max", steps(MAX_MIN), ONE),
    Case("two_mins", steps(MIN_MIN), ONE, in_contexts=True),
    Case("max_after_min", steps(MIN_MAX), ONE),
    Case("two_maxes", steps(MAX_MAX), ONE),
    Case("min_after_max_with_crossed_bounds", steps(MAX_MIN, a=0.5, b=-0.25), ONE),
    Case("max_after_min_with_crossed_bounds", steps(MIN_MAX, a=0.5, b=-0.25), ONE),
    Case("constants_come_first", steps("t = Max(a, x)  y = Min(b, t)"), ONE),
    Case("several_bounds", steps("t = Max(x, a, c)  y = Min(t, d, b)", c=-0.25, d=1.5), ONE),
    Case("bounds_of_one_element", steps(MAX_MIN, a=[-0.5], b=[[0.75]]), ONE),
    Case("clip_with_attributes", steps(MAX_MIN, opset=9), ONE),
    Case("integers", steps(MAX_MIN, "int64[4,4] x", a=-2, b=3), ONE),
    Case("float64", steps(MIN_MAX, "double[4,4] x", a=np.float64(-0.1), b=np.float64(0.7)), ONE),
    Case("two_mins_with_vectors", steps(MIN_MIN, a=weights(4), b=weights(4)), ONE),
    Case("two_maxes_with_a_row_and_a_column", steps(MAX_MAX, a=weights(4), b=weights(4, 1)), ONE),
    Case("two_maxes_raise_the_rank", steps(MAX_MAX, a=weights(1, 1, 1)), ONE),
    Case("two_mins_at_run_time", steps("t = Min(x, a, z)  y = Min(b, t)", TWO_INPUTS), ONE),
    Case(
        "two_mins_of_one_input_each",
        model("(float[4] x) => (y) { t = Min(x)  y = Min(t) }"),
        ONE,
    ),
    Case("max_of_one_input", model("(float[4] x) => (y) { t = Max(x)  y = Min(t, b) }", b=0.5)),
    Case("lower_bound_is_a_vector", steps(MAX_MIN, a=[-1.0, -0.5, 0.0, 0.5])),
    Case("upper_bound_is_a_column", steps(MIN_MAX, b=weights(4, 1, positive=True))),
    Case("bound_raises_the_rank", steps(MIN_MAX, a=[[[-0.5]]], b=[[[0.75]]])),
    Case("one_bound_raises_the_rank_of_a_scalar", steps(MAX_MIN, "float x", b=[0.75])),
    Case("first_has_a_third_input", steps("t = Max(x, a, z)  y = Min(t, b)", TWO_INPUTS)),
    Case("second_has_a_third_input", steps("t = Max(x, a)  y = Min(t, b, z)", TWO_INPUTS)),
    Case(
        "float64_in_opset_10",
        steps(MAX_MIN, "double[4,4] x", a=np.float64(-0.1), b=np.float64(0.7), opset=10),
    ),
    Case("bounds_of_two_ranks", steps("t = Max(x, a, c)  y = Min(t, b)", c=[-0.25])),
]


def bound(g: Sketch, x: Value) -> Value:
    if g.rarely(3):
        return g.pick((g.operand, g.weights, g.input))(g.broadcast_shape(x.shape), x.dtype)
    return g.operand((1,) * g.pick((0, 0, 1, x.rank + 1)), x.dtype)


@pattern()
def draw(g: Sketch) -> None:
    y = g.source(dtypes=NUMBERS if g.opset >= 12 else FLOATS)
    for _ in range(g.pick((2, 2, 3))):
        bounds = [bound(g, y)] if not g.rarely(5) else [bound(g, y) for _ in range(g.pick((2, 0)))]
        y = g.op(g.pick(("Max", "Min")), *g.permutation([y, *bounds]))
