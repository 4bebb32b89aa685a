"""Reshape, Flatten, Squeeze, Unsqueeze and Dropout after one another."""

from typing import Any

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    ModelSource,
    Sketch,
    at_most,
    from_test_case,
    model,
    none_of,
    pattern,
)

from .._shared.lapses import lapsing_in
from .._shared.layout import dropout, flatten, reshape, squeeze, unsqueeze

GONE = none_of("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Dropout")
ONE = at_most(Reshape_or_Flatten_or_Squeeze_or_Unsqueeze_or_Dropout=1)
THREE = at_most(Reshape_or_Flatten_or_Squeeze_or_Unsqueeze_or_Dropout=3)


def pair(first: str, second: str, x: str = "float[2,3,4] x", **constants: Any) -> ModelSource:
    return model(f"({x}) => (y) {{ t = {first}  y = {second} }}", **constants)


def reshapes(a: list[int], b: list[int], x: str = "float[2,3,4]", opset: int = 18) -> ModelSource:
    return pair("Reshape(x, a)", "Reshape(t, b)", f"{x} x", a=a, b=b, opset=opset)


KEEPING_ZEROS = "Reshape<allowzero=1>(x, a)", "Reshape<allowzero=1>(t, b)"
EMPTY = "float[2,0,4] x"

CASES = [
    Case("two_reshapes", reshapes([-1, 4], [2, -1]), ONE),
    Case("there_and_back", reshapes([4, 6], [2, 3, 4]), GONE),
    Case("same_rank_in_another_order", reshapes([24], [4, 3, 2], opset=9), ONE),
    Case("zero_copies_from_the_first_result", reshapes([4, 6], [0, -1]), ONE),
    Case("zero_copies_an_axis_that_x_lacks", reshapes([2, 3, 4], [-1, 2, 0], "float[24]"), ONE),
    Case("zero_in_the_first_target", reshapes([0, -1], [-1, 0]), ONE),
    Case("zero_copies_a_symbol", reshapes([0, 12], [0, 2, 6], "float[N,3,4]"), ONE),
    Case("zero_copies_an_inferred_size", reshapes([-1, 4], [0, 2, 2], "float[N,3,4]"), ONE),
    Case("zeros_copy_two_symbols", reshapes([0, 0, 2, 2], [0, 0, -1, 1], "float[N,M,4]"), ONE),
    Case("to_a_scalar", reshapes([1], [], "float[1,1]"), ONE),
    Case("both_allow_zero", pair(*KEEPING_ZEROS, EMPTY, a=[0, 8], b=[0, 4, 3]), ONE),
    Case(
        "only_the_first_allows_zero",
        pair(KEEPING_ZEROS[0], "Reshape(t, b)", EMPTY, a=[0, 8], b=[0, 3, 5]),
        ONE,
    ),
    Case(
        "only_the_second_allows_zero",
        pair("Reshape(x, a)", KEEPING_ZEROS[1], EMPTY, a=[8, 0], b=[0, 0, 3]),
        ONE,
    ),
    Case("two_flattens", pair("Flatten<axis=2>(x)", "Flatten(t)"), ONE),
    Case("flatten_with_a_negative_axis", pair("Flatten<axis=0>(x)", "Flatten<axis=-1>(t)"), ONE),
    Case("flatten_after_reshape", pair("Reshape(x, a)", "Flatten(t)", a=[4, 3, 2]), ONE),
    Case("zero_after_flatten", pair("Flatten<axis=2>(x)", "Reshape(t, b)", b=[0, 2, -1]), ONE),
    Case("zero_after_unsqueeze", pair("Unsqueeze(x, a)", "Reshape(t, b)", a=[0], b=[0, -1]), ONE),
    Case(
        "zero_after_squeeze",
        pair("Squeeze<axes=[0]>(x)", "Reshape(t, b)", "float[1,3,4] x", b=[0, -1], opset=11),
        ONE,
    ),
    Case(
        "unsqueeze_after_reshape", pair("Reshape(x, a)", "Unsqueeze(t, b)", a=[0, -1], b=[0]), ONE
    ),
    Case("squeeze_after_reshape", pair("Reshape(x, a)", "Squeeze(t)", a=[1, 0, -1, 1]), ONE),
    Case("dropout_first", pair("Dropout(x)", "Flatten<axis=2>(t)"), ONE),
    Case("dropout_second", pair("Flatten(x)", "Dropout(t, r, on)", r=0.5, on=False), ONE),
    Case(
        "two_readers_copy_from_the_first_result",
        model(
            "(float[2,3,4] x) => (y, z) { t = Reshape(x, a)  y = Reshape(t, b)  z = Flatten(t) }",
            a=[3, 2, 4],
            b=[-1, 0],
        ),
        at_most(Reshape_or_Flatten=2),
    ),
    Case(
        "dropout_trains",
        pair("Dropout<seed=3>(x, ratio, on)", "Flatten(t)", ratio=0.5, on=True),
    ),
    Case(
        "mask_is_needed",
        model("(float[2,3,4] x) => (y, mask) { t = Flatten(x)  y, mask = Dropout(t) }"),
    ),
    Case(
        "mask_is_reshaped",
        model("(float[2,3,4] x) => (kept, y) { kept, mask = Dropout(x)  y = Flatten(mask) }"),
    ),
    Case("zero_copies_a_symbol_that_moved", reshapes([-1, 2], [0, -1, 1], "float[N,M,2]")),
    Case(
        "two_symbols_moved", pair("Unsqueeze(x, a)", "Flatten<axis=3>(t)", "float[N,M,K] x", a=[0])
    ),
    Case("zero_copies_an_empty_axis", reshapes([-1, 3], [0, 5], "float[2,0]", opset=13)),
    Case("flatten_of_an_empty_tensor", pair("Flatten<axis=2>(x)", "Flatten(t)", EMPTY)),
    Case(
        "symbols_that_may_be_empty",
        pair("Unsqueeze(x, a)", "Flatten<axis=2>(t)", "float[N,M,2] x", a=[1]),
    ),
    Case(
        "run_time_target_holds_a_zero",
        model(
            """(float[2,3,4] x, float[N] z) => (y) {
                n = Shape(z)  zero = Sub(n, n)  b = Concat<axis=0>(zero, rest)
                t = Reshape(x, a)  y = Reshape(t, b)
            }""",
            a=[4, 6],
            rest=[-1],
        ),
    ),
    Case(
        "transpose_in_between",
        model(
            "(float[6,6] x) => (y) { t = Reshape(x, a)  u = Transpose(t)  y = Reshape(u, b) }",
            a=[4, 9],
            b=[6, 6],
        ),
    ),
    Case(
        "softmax_in_between",
        model(
            "(float[6,6] x) => (y) { t = Reshape(x, a)  u = Softmax(t)  y = Reshape(u, b) }",
            a=[4, 9],
            b=[6, 6],
        ),
    ),
    Case(
        "two_flattens_of_one_tensor",
        model("""(float[2,2,3] x) => (y) {
            t = Flatten<axis=0>(x)  u = Flatten<axis=3>(x)  y = Sub(t, u)
        }"""),
    ),
    Case("flatten_keeps_an_empty_axis", model(f"({EMPTY}) => (y) {{ y = Flatten<axis=2>(x) }}")),
    Case(
        "squeezed_symbol_becomes_a_vector_again",
        model("(float[N] x) => (float[N] y) { t = Squeeze(x)  y = Reshape(t, b) }", b=[-1]),
    ),
    Case(
        "symbol_is_zero_at_run_time",
        model(
            """(float[N,M,2] x) => (y) {
                none = Slice(x, far, farther)  t = Unsqueeze(none, a)  y = Flatten<axis=2>(t)
            }""",
            far=[10**6],
            farther=[10**7],
            a=[1],
        ),
    ),
    from_test_case("test_case_13", THREE),
    from_test_case("test_case_13_distinct", THREE),
    from_test_case("test_case_13_pattern", THREE),
    Case(
        "inferred_size_may_be_zero",
        model(
            """(float[N,1,M,2,2] x) => (y) {
            t = Squeeze(x, axes)  y = Reshape(t, to)
        }""",
            axes=[1],
            to=[-1, 0, 4],
        ),
    ),
]
CASES = lapsing_in(
    "symbolic_dimensions",
    CASES,
    "two_flattens",
    "zero_after_squeeze",
    "unsqueeze_after_reshape",
    "squeeze_after_reshape",
)


@pattern()
def draw(g: Sketch) -> None:
    y = g.source(dtypes=NUMBERS, sizes=(0 if g.rarely(12) else 1, 4))
    steps = [reshape, reshape, flatten, squeeze, unsqueeze]
    for _ in range(g.pick((2, 2, 3, 4))):
        y = g.pick([*steps, dropout] if y.dtype.kind == "f" else steps)(g, y)
