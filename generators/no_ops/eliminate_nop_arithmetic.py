"""Arithmetic and logic with a neutral constant, and with constants that only look neutral."""

from typing import Any

import numpy as np

from onnx_conformance.cases import (
    FLOATS,
    NUMBERS,
    Case,
    ModelSource,
    Sketch,
    Value,
    model,
    none_of,
    pattern,
    weights,
)

from ._places import draw_inside, inside, places

NEUTRAL = {"Add": 0, "Mul": 1, "Sub": 0, "Div": 1, "Pow": 1, "And": 1, "Or": 0, "Xor": 0}
GONE = none_of(*NEUTRAL, "Where")
FLAGS = "bool[3,3]"
WHERE = "u = Where(c, t, other)"


def right(op: str, c: Any, x: str = "float[3,3]", **settings: Any) -> ModelSource:
    return inside(f"u = {op}(t, c)", x, c=c, **settings)


def left(op: str, c: Any, x: str = "float[3,3]") -> ModelSource:
    return inside(f"u = {op}(c, t)", x, c=c)


def filled(value: float, *shape: int) -> Any:
    return np.full(shape, value, np.float32)


def residue(op: str, c: Any, element: str = "double") -> ModelSource:
    """What the operator adds to x, which is all that is left where the constant is near 1."""
    return model(f"({element}[8] x) => (y) {{ t = {op}(x, c)  y = Sub(t, x) }}", c=c)


def guarded_root(op: str, c: Any, element: str = "float") -> ModelSource:
    """A tiny constant that keeps the zeros of a Relu from a division."""
    body = f"r = Relu(x)  t = {op}(r, c)  s = Sqrt(t)  y = Reciprocal(s)"
    return model(f"({element}[8] x) => (y) {{ {body} }}", c=c)


_NEUTRAL_CASES = [
    Case("add_zero", right("Add", 0.0), GONE),
    Case("zero_comes_first", left("Add", 0.0), GONE),
    Case("sub_zero", right("Sub", 0.0), GONE),
    Case("mul_one", right("Mul", 1.0), GONE),
    Case("one_comes_first", left("Mul", 1.0), GONE),
    Case("div_one", right("Div", 1.0), GONE),
    Case("pow_one", right("Pow", 1.0), GONE),
    Case("pow_integer_one", right("Pow", 1), GONE),
    Case("row_of_zeros", right("Add", filled(0, 3)), GONE),
    Case("matrix_of_ones", left("Mul", filled(1, 3, 3)), GONE),
    Case("one_of_equal_rank", right("Div", filled(1, 1, 1), "float[N,M]"), GONE),
    Case("integer_div_one", right("Div", 1, "int64[3]"), GONE),
    Case("float16_mul_one", right("Mul", np.float16(1), "float16[3]"), GONE),
    Case("and_true", right("And", True, FLAGS), GONE),
    Case("or_false", left("Or", [False] * 3, FLAGS), GONE),
    Case("xor_false", right("Xor", False, FLAGS), GONE),
    Case("where_true", inside(WHERE, c=True, other=weights(3)), GONE),
    Case("where_false", inside(WHERE, fed="float[3,3] other", c=[False] * 3), GONE),
    *places("Mul", "({}, one)", one=1.0),
]

_OTHER_VALUES = [
    Case("zero_minus_x", left("Sub", 0.0)),
    Case("one_over_x", left("Div", 1.0)),
    Case("one_to_the_x", left("Pow", 1.0)),
    Case("add_one", right("Add", 1.0)),
    Case("sub_one", right("Sub", 1.0)),
    Case("mul_zero", right("Mul", 0.0)),
    Case("mul_minus_one", right("Mul", -1.0)),
    Case("pow_zero", right("Pow", 0.0)),
    Case("integer_mod_one", right("Mod", 1, "int64[3]")),
    Case("and_false", right("And", False, FLAGS)),
    Case("or_true", right("Or", True, FLAGS)),
    Case("xor_true", right("Xor", True, FLAGS)),
    Case("bitwise_and_one", right("BitwiseAnd", 1, "int64[8]")),
    Case("only_the_ends_are_zero", right("Add", [0.0, 0.5, 0.0])),
    Case("addends_sum_to_zero", right("Add", [0.5, 0.0, -0.5])),
    Case("factors_multiply_to_one", right("Mul", [1.0, 2.0, 0.5])),
    Case("fraction_truncates_to_zero", right("Add", 0.25)),
    Case("fraction_truncates_to_one", right("Mul", 1.25)),
    Case("integer_wraps_to_zero", right("Add", 2**32, "int64[3]")),
    Case("integer_wraps_to_one", right("Div", 2**32 + 1, "int64[3]")),
    Case("float16_with_the_bits_of_one", right("Mul", np.float16(2**-24), "float16[8]")),
    Case("add_not_a_number", right("Add", np.float32("nan"))),
    Case("add_tiny", guarded_root("Add", 1e-12)),
    Case("sub_tiny", guarded_root("Sub", -1e-12)),
    Case("add_tiny_vector", guarded_root("Add", filled(1e-12, 8))),
    Case("add_double_that_is_zero_as_float", guarded_root("Add", np.float64(1e-60), "double")),
    Case("mul_nearly_one", residue("Mul", np.float64(1.000002))),
    Case("div_nearly_one", residue("Div", np.float64(0.999998))),
    Case("mul_float_nearly_one", residue("Mul", 1.0005, "float")),
    Case("mul_double_that_is_one_as_float", residue("Mul", np.float64(1 + 1e-8))),
    Case("where_mixed", inside(WHERE, c=[True, False, True], other=weights(3))),
]

_OTHER_SHAPES = [
    Case("zero_raises_the_rank", right("Add", filled(0, 1, 1, 1))),
    Case("one_raises_the_rank", left("Mul", filled(1, 1, 1, 1))),
    Case("subtrahend_raises_the_rank", right("Sub", filled(0, 1), "float")),
    Case("divisor_raises_the_rank", right("Div", filled(1, 1, 1), "float[3]")),
    Case("exponents_widen_x", right("Pow", filled(1, 3), "float[3,1]")),
    Case("zeros_widen_x", right("Add", filled(0, 3), "float[3,1]")),
    Case("ones_cross_x", right("Mul", filled(1, 3, 1), "float[1,3]")),
    Case("zeros_may_widen_a_symbol", right("Add", filled(0, 3), "float[N]")),
    Case("ones_may_widen_an_unnamed_size", right("Mul", filled(1, 3), "float[?]")),
    Case("truths_widen_x", right("And", [True] * 3, "bool[3,1]")),
    Case("empty_constant_empties_x", right("Add", filled(0, 0), "float[3,1]")),
    Case("empty_constant_empties_a_scalar", right("Mul", filled(1, 0), "float")),
    Case("zero_factor_is_widened", right("Mul", 0, "int64[N,3]")),
    Case("condition_widens_x", inside(WHERE, "float[3,1]", c=[True] * 3, other=0.5)),
    Case("unchosen_side_widens_x", inside(WHERE, "float[3]", c=True, other=weights(2, 3))),
    Case("condition_widens_equal_sides", inside("u = Where(c, t, t)", "float[3]", "bool[2,3] c")),
]

CASES = _NEUTRAL_CASES + _OTHER_VALUES + _OTHER_SHAPES


def _constant(g: Sketch, x: Value, neutral: int) -> Value:
    """Mostly the neutral value throughout, and now and then with one element that is not."""
    values = np.full(g.broadcast_shape(x.shape), neutral, x.dtype)
    if g.rarely(4):
        near = (neutral + 1e-3, neutral - 1e-6, neutral + 1e-9) if x.dtype.kind == "f" else ()
        others = (not neutral,) if x.dtype == bool else (2, *near)
        values.flat[g.integer(0, values.size - 1)] = g.pick(others)
    return g.constant(values)


def _binary(g: Sketch, x: Value) -> Value:
    if x.dtype == bool:
        op = g.pick(("And", "Or", "Xor"))
    else:
        op = g.pick(["Add", "Mul", "Sub", "Div"] + ["Pow"] * (x.dtype.name in FLOATS))
    constant = _constant(g, x, NEUTRAL[op])
    # An integer division by an x of zero is no valid model.
    may_swap = op != "Div" or x.dtype.kind == "f"
    return g.op(op, constant, x) if may_swap and g.rarely(3) else g.op(op, x, constant)


def _logic(g: Sketch, x: Value) -> Value:
    return _binary(g, g.op("Greater", x, g.weights((), x.dtype)))


def _where(g: Sketch, x: Value) -> Value:
    shape, chosen = g.broadcast_shape(x.shape), g.flag()
    condition = g.weights(shape, bool) if g.rarely(4) else g.constant(np.full(shape, chosen))
    other = g.weights(g.broadcast_shape(x.shape), x.dtype)
    return g.op("Where", condition, *((x, other) if chosen else (other, x)))


@pattern()
def draw(g: Sketch) -> None:
    step = g.pick((_binary, _binary, _binary, _logic, _where))
    x = g.source(ranks=(2, 1, 3, 4, 0), dtypes=["float32"] if step is _logic else NUMBERS)
    draw_inside(g, x, step)
