"""One dimension of a shape, also where it only seems to be static."""

from typing import Any

import numpy as np
from onnx import TensorProto

from onnx_conformance.cases import (
    Case,
    ModelSource,
    Rejected,
    Sketch,
    model,
    none_of,
    pattern,
    weights,
)

from .._shared.lapses import needing_static_sizes
from ._measuring import dimension, measured, partly_dynamic, shape_of

FOLDED = none_of("Gather")
FAR = 2**63 - 1


def picked(at: Any, shape: str = "s = Shape(x)", x: str = "N,3,4,M", **more: Any) -> ModelSource:
    text = f"(float[{x}] x) => (y, z) {{ {shape}  n = Gather(s, at)  y = Neg(n)  z = Relu(x) }}"
    return model(text, at=at, **more)


def filled(computation: str, x: str = "N,3", **constants: Any) -> ModelSource:
    """The length of a tensor whose shape n is computed from x's `rows` and `columns`."""
    sizes = "s = Shape(x)  rows = Gather(s, first)  columns = Gather(s, second)"
    body = f"{sizes}  {computation}  filling = ConstantOfShape(size)  t = Neg(filling)"
    return dimension(f"float[{x}] x", body, 0, first=[0], second=[1], **constants)


def sliced(start: int, end: int, step: int = 1) -> ModelSource:
    bounds = {"starts": [start], "ends": [end], "axes": [0], "steps": [step]}
    return dimension("float[N] x", "t = Slice(x, starts, ends, axes, steps)", 0, **bounds)


CASES = needing_static_sizes(
    Case("static_among_symbols", picked(1), FOLDED),
    Case("negative_index", picked(-2), FOLDED),
    Case("several_indices", picked([2, 1, 2]), FOLDED),
    Case("int32_index_in_opset_11", picked(np.array([2], np.int32), opset=11), FOLDED),
    Case("shape_has_a_start", picked(0, "s = Shape<start=1>(x)", "2,3,N"), FOLDED),
    Case("shape_has_an_end", picked(-1, "s = Shape<end=2>(x)", "N,3,4"), FOLDED),
    Case("through_a_cast", picked(2, "d = Shape(x)  s = Cast<to=6>(d)"), FOLDED),
    Case("through_arithmetic", picked(2, "d = Shape(x)  s = Div(d, three)", three=3), FOLDED),
    Case("symbol", picked(0)),
    Case("symbol_and_size", picked([1, 3])),
    Case("start_shifts_onto_a_symbol", picked(1, "s = Shape<start=1>(x)", "2,3,N")),
    Case("matrix_of_indices", picked([[1, 2], [2, 1]])),
    Case("one_index_in_a_matrix", picked([[1]])),
    Case("no_indices", picked([])),
    Case("negative_quotient", picked(2, "d = Shape(x)  s = Div(d, by)", by=-3)),
    Case(
        "index_at_run_time",
        measured(
            "float[2,3] x, bool go",
            "s = Shape(x)  at = Where(go, zero, one)",
            "Gather(s, at)",
            zero=[0],
            one=[1],
        ),
    ),
    Case(
        "every_dimension_in_another_order",
        model(
            """(float[N,M] x) => (float[?,?] y) {
                s = Shape(x)  a = Gather(s, first)  b = Gather(s, second)
                u = Unsqueeze(a, axes)  v = Unsqueeze(b, axes)  to = Concat<axis=0>(v, u)
                y = Reshape(x, to)
            }""",
            first=0,
            second=1,
            axes=[0],
        ),
    ),
    Case(
        "every_dimension_as_a_column",
        model(
            """(float[N,M] x) => (y) {
                s = Shape(x)  a = Gather(s, first)  b = Gather(s, second)
                u = Unsqueeze(a, axes)  v = Unsqueeze(b, axes)  both = Concat<axis=0>(u, v)
                y = Neg(both)
            }""",
            first=0,
            second=1,
            axes=[0, 1],
        ),
    ),
    Case(
        "symbol_broadcasts_against_a_size",
        dimension("float[N] x", "sum = Add(x, c)  t = Concat<axis=0>(x, sum)", 0, c=weights(3)),
    ),
    Case("symbol_broadcasts_against_1", dimension("float[N] x, float[1] z", "t = Add(z, x)", 0)),
    Case(
        "two_symbols_broadcast",
        dimension("float[N] x, float[M] z", "t = Add(x, z)", 0),
    ),
    Case("anonymous_dimensions_differ", filled("d = Sub(rows, columns)  size = Abs(d)", "?,?")),
    Case("symbol_expands_to_1", dimension("float[N] x", "t = Expand(x, to)", 0, to=[1])),
    Case("first_two_of_a_symbol", sliced(0, 2)),
    Case("last_two_of_a_symbol", sliced(-2, FAR)),
    Case("second_of_a_symbol", sliced(1, 2)),
    Case("last_but_one_of_a_symbol", sliced(-2, -1)),
    Case("backwards_from_the_third_of_a_symbol", sliced(2, -FAR, -1)),
    Case(
        "slice_ends_at_another_symbol",
        dimension(
            "float[N] x",
            "s = Shape(x)  t = Slice(table, zero, s)",
            0,
            table=weights(2),
            zero=[0],
        ),
    ),
    Case(
        "strided_conv_with_same_padding",
        dimension(
            "float[1,1,N] x",
            """same = Conv<strides=[2], auto_pad="SAME_UPPER">(x, w)
            s = Shape<start=2>(same)  d = Shape<start=2>(x)  half = Div(d, two)
            odd = Sub(s, half)  t = ConstantOfShape(odd)""",
            0,
            w=weights(1, 1, 3),
            two=[2],
        ),
    ),
    Case(
        "quotient_rounds_towards_0",
        filled(
            "minus = Neg(columns)  q = Div(minus, two)  size = Neg(q)",
            two=[2],
        ),
    ),
    Case(
        "quotient_of_floats",
        filled(
            """f = Cast<to=1>(columns)  half = Div(f, two)  whole = Mul(half, four)
            size = Cast<to=7>(whole)""",
            two=[2.0],
            four=[4.0],
        ),
    ),
    Case(
        "fraction_is_added",
        filled(
            "f = Cast<to=1>(columns)  g = Add(f, half)  h = Add(g, half)  size = Cast<to=7>(h)",
            half=[0.5],
        ),
    ),
    Case("size_is_cast_to_bool", filled("b = Cast<to=9>(columns)  size = Cast<to=7>(b)")),
    Case(
        "symbol_may_equal_1",
        filled(
            "is_one = Equal(rows, one)  size = Where(is_one, columns, one)",
            one=[1],
        ),
    ),
    Case(
        "minimum_of_three",
        filled("size = Min(columns, five, rows)", five=[5]),
    ),
    Case(
        "difference_may_be_negative",
        measured(
            "float[N] x", "s = Shape(x)  less = Add(s, minus_three)", "Abs(less)", minus_three=[-3]
        ),
    ),
)


@pattern(excused={"Cast.*": "only integers are cast here"})
def draw(g: Sketch) -> None:
    sizes = shape_of(g, partly_dynamic(g))
    [length] = sizes.shape
    if not length:
        raise Rejected("an empty shape has nothing to pick")
    if g.rarely(6):
        sizes = g.op("Cast", sizes, to=TensorProto.INT32)
    shape = g.pick([(), (1,), (), (2,), (1, 1)])
    indices = [g.axis(g.integer(0, length - 1), length) for _ in range(int(np.prod(shape)))]
    at = np.array(indices, g.pick(("int64", "int32"))).reshape(shape)
    g.op("Neg", g.op("Gather", sizes, at, axis=g.maybe(0, g.axis(0, 1))))
