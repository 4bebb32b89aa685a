"""Flatten of a matrix, at each axis."""

from onnx_conformance.cases import NUMBERS, Case, ModelSource, Sketch, model, none_of, pattern

from .._shared.lapses import lapsing_in
from .._shared.layout import flatten
from ._places import draw_inside, inside, places

GONE = none_of("Flatten")


def at(axis: int, x: str = "float[3,3]") -> ModelSource:
    return inside(f"u = Flatten<axis={axis}>(t)", x)


CASES = [
    Case("default_axis", inside("u = Flatten(t)"), GONE),
    Case("last_axis_from_the_back", at(-1), GONE),
    Case("one_row_at_axis_zero", at(0, "float[1,3]"), GONE),
    Case("one_row_from_the_back", at(-2, "float[1,N]"), GONE),
    Case("one_column_at_axis_two", at(2, "float[3,1]"), GONE),
    Case("empty_matrix", at(1, "float[0,3]"), GONE),
    *places("Flatten", "({})"),
    Case("axis_zero", at(0)),
    Case("axis_zero_from_the_back", at(-2)),
    Case("axis_two", at(2)),
    Case("one_column_at_axis_zero", at(0, "float[3,1]")),
    Case("one_row_at_axis_two", at(2, "float[1,3]")),
    Case("symbolic_rows_at_axis_zero", at(0, "float[N,3]")),
    Case("unnamed_sizes_at_axis_two", at(2, "float[?,?]")),
    Case("vector", at(1, "float[3]")),
    Case("scalar", at(0, "float")),
    Case("unknown_rank", inside("s = Squeeze(t)  u = Flatten(s)", "float[N,2,3]", y="float[?,?]")),
    Case(
        "float16_input_is_captured",
        model(
            """(float16[2,2] x, bool flag) => (y, z) {
                t = Neg(x)  u = Flatten(t)  y = Neg(u)
                z = If<
                    then_branch = negated () => (float16[2,2] a) { a = Neg(t) },
                    else_branch = copied () => (float16[2,2] b) { b = Identity(t) }
                >(flag)
            }"""
        ),
    ),
    Case("trailing_one", at(1, "float[3,3,1]")),
    Case("no_columns_at_axis_two", at(2, "float[3,0]")),
    Case("no_rows_at_axis_zero", at(0, "float[0,3]")),
    Case("empty_stack", at(2, "float[2,0,3]")),
    Case(
        "rank_after_a_contrib_operator_is_stale",
        model(
            """(float[2,3,4] x) => (float[?,?] y) <float[2,12] t> {
            t = com.microsoft.Gelu(x)  y = Flatten(t)
        }""",
            domains={"com.microsoft": 1},
        ),
    ),
]
CASES = lapsing_in(
    "symbolic_dimensions",
    CASES,
    "one_row_at_axis_zero",
    "one_row_from_the_back",
    "one_column_at_axis_two",
)


@pattern()
def draw(g: Sketch) -> None:
    x = g.source(ranks=(2, 2, 2, 2, 2, 2, 1, 3), dtypes=NUMBERS, sizes=(1, 3))
    draw_inside(g, x, flatten)
