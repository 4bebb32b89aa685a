"""An Expand that widens nothing, or before an operator that may broadcast anyway."""

from typing import Any

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    ModelSource,
    Sketch,
    Value,
    at_most,
    from_test_case,
    model,
    none_of,
    pattern,
    weights,
)

from .._shared.lapses import lapsing_in
from ._places import constant_or_input, draw_inside, inside, places

GONE = none_of("Expand")
EXPAND = "u = Expand(t, shape)"
LIKE_OTHER = "shape = Shape(other)  e = Expand(t, shape)"
ROW = "float[1,3]"


def read_by(reader: str, x: str = ROW, other: str = "float[3,3]", **constants: Any) -> ModelSource:
    step = f"e = Expand(t, shape)  u = {reader}"
    constants.setdefault("shape", [3, 3])
    return inside(step, x, other and f"{other} other", **constants)


def alone(x: str, shape: list[int]) -> ModelSource:
    return inside(EXPAND, x, shape=shape)


def two_readers(second: str, outputs: str = "y, z") -> ModelSource:
    body = f"e = Expand(x, shape)  y = Add(e, other)  z = {second}"
    return model(f"({ROW} x, float[3,3] other) => ({outputs}) {{ {body} }}", shape=[3, 3])


ADD = "Add(e, other)"
BOTH = "Add(e, f)"

CASES = [
    Case("reader_broadcasts_anyway", read_by(ADD), GONE, lapses_in=["symbolic_dimensions"]),
    Case("second_operand", read_by("Sub(other, e)"), GONE),
    Case("reader_raises_the_rank_too", read_by(ADD, "float[3]", ROW, shape=[1, 3]), GONE),
    Case("each_operand_supplies_an_axis", read_by(ADD, other="float[3,1]"), GONE),
    Case("variadic_reader", read_by("Max(e, other, e)"), GONE),
    Case("where", read_by("Where(other, e, c)", other="bool[3,3]", c=0.5), GONE),
    Case("both_readers_broadcast", two_readers("Mul(other, e)"), GONE),
    Case(
        "shape_of_the_other_operand",
        inside(f"{LIKE_OTHER}  u = {ADD}", ROW, "float[N,3] other", "float[N,3]"),
        GONE,
    ),
    Case(
        "both_operands_are_expanded",
        inside(f"e = Expand(t, s)  f = Expand(v, s)  u = {BOTH}", ROW, f"{ROW} v", s=[3, 3]),
        at_most(Expand=1),
    ),
    Case("same_shape", alone("float[2,3]", [2, 3]), GONE, in_contexts=True),
    Case("ones", alone("float[N,M]", [1, 1]), GONE),
    Case("shorter_shape", alone("float[2,3]", [3]), GONE),
    Case("empty_shape", alone("float[2,3]", []), GONE),
    *places("Expand", "({}, shape)", shape=[3, 3]),
    Case("widens_an_axis", alone(ROW, [3, 3])),
    Case("ones_raise_the_rank", alone("float[3]", [1, 1])),
    Case("scalar_to_vector", alone("float", [1])),
    Case("shorter_shape_aligns_at_the_back", alone("float[3,1]", [3])),
    Case("zero_empties_an_axis", alone(ROW, [0, 3])),
    Case("may_widen_a_symbol", alone("float[N,2]", [3, 2])),
    Case("may_widen_an_unnamed_size", alone("float[?,2]", [3, 2])),
    Case("to_another_symbol", inside(f"{LIKE_OTHER}  u = Abs(e)", "float[N]", "float[M] other")),
    Case(
        "to_another_unnamed_size",
        inside(f"{LIKE_OTHER}  u = Abs(e)", "float[?]", "float[?] other"),
    ),
    Case(
        "shape_at_run_time",
        inside(
            f"shape = Where(flag, same, wide)  {EXPAND}",
            ROW,
            "bool flag",
            "float[?,3]",
            same=[1, 3],
            wide=[3, 3],
        ),
    ),
    Case(
        "shape_of_unknown_length",
        inside(
            "shape = Compress(sizes, keep)  e = Expand(t, shape)  u = Flatten(e)",
            ROW,
            y="float[?,?]",
            sizes=[2, 5, 3],
            keep=[True, False, True],
        ),
    ),
    Case("nothing_reads_it", inside("e = Expand(t, shape)  u = Abs(t)", ROW, shape=[3, 3])),
    Case("other_operand_is_narrow_too", read_by(ADD, other=ROW)),
    Case("other_operand_has_a_lower_rank", read_by(ADD, shape=[1, 3, 3])),
    Case("other_operand_widens_another_axis", read_by(ADD, "float[1,1]", "float[3]", shape=[3, 1])),
    Case("other_operand_may_be_narrow", read_by(ADD, other="float[N,3]")),
    Case("read_twice_by_one_node", read_by("Add(e, e)", other="")),
    Case("matmul_does_not_broadcast_rows", read_by("MatMul(e, other)")),
    Case("concat_does_not_broadcast", read_by("Concat<axis=0>(e, other)")),
    Case("prelu_broadcasts_only_its_slope", read_by("PRelu(e, c)", other="", c=weights(3, 3))),
    Case("second_reader_needs_the_shape", two_readers("Add(e, x)")),
    Case("second_reader_sums", two_readers("ReduceSum(e)")),
    Case("expanded_tensor_is_an_output", two_readers("Neg(y)", "z, e")),
    *(
        from_test_case(f"test_case_{number}{variant}", expect, after=["fold_constants"])
        for number, expect, variants in (
            (15, GONE, ("", "_distinct")),
            (18, at_most(Expand=2), ("", "_distinct", "_pattern")),
            (19, GONE, ("", "_distinct", "_pattern")),
        )
        for variant in variants
    ),
]
CASES = lapsing_in("symbolic_dimensions", CASES, "whole_branch")


def _expand(g: Sketch, x: Value) -> Value:
    target = list(g.broadcast_shape(x.shape))
    if g.flag():
        target = [g.size(1, 3) if size == 1 else g.pick((size, 1)) for size in (1, *x.shape)]
        target = target[g.flag() :]
    expanded = g.op("Expand", x, shape=target)
    if g.rarely(4):
        return expanded
    shape = expanded.shape if g.flag() else g.broadcast_shape(expanded.shape)
    other = constant_or_input(g, shape, x.dtype)
    is_float = x.dtype.kind == "f"
    op = g.pick(["Add", "Mul", "Sub"] + ["Div", "Max", "Sum"] * is_float)
    return g.op(op, *g.permutation([expanded, other]))


@pattern()
def draw(g: Sketch) -> None:
    draw_inside(g, g.source(ranks=(2, 1, 3, 0), dtypes=NUMBERS, sizes=(1, 3)), _expand)
