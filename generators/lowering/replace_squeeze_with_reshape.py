"""Squeeze and Unsqueeze."""

from typing import Any

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    ModelSource,
    Sketch,
    from_test_case,
    model,
    none_of,
    pattern,
)

from .._shared.lapses import needing_static_sizes
from .._shared.layout import squeeze, unsqueeze

REPLACED = none_of("Squeeze", "Unsqueeze")


def one(call: str, x: str, **given: Any) -> ModelSource:
    return model(f"({x} x) => (y) {{ y = {call} }}", **given)


def squeezed(x: str, axes: list[int]) -> ModelSource:
    return one("Squeeze(x, axes)", x, axes=axes)


def unsqueezed(x: str, axes: list[int]) -> ModelSource:
    return one("Unsqueeze(x, axes)", x, axes=axes)


CASES = needing_static_sizes(
    Case("squeezes_one_of_two_ones", squeezed("float[2,1,3,1]", [1]), REPLACED),
    Case("squeezes_every_one_by_default", one("Squeeze(x)", "float[1,3,1,2]"), REPLACED),
    Case("squeezes_a_negative_axis", squeezed("float[1,3,1,2]", [-2]), REPLACED),
    Case("squeezes_to_a_scalar", squeezed("int64[1,1]", [1, 0]), REPLACED),
    Case("squeeze_in_opset_9", one("Squeeze<axes=[2]>(x)", "float[1,3,1]", opset=9), REPLACED),
    Case("squeeze_moves_a_symbol", squeezed("float[1,N,3]", [0]), REPLACED),
    Case("squeeze_keeps_two_symbols", squeezed("float[N,M,1]", [2]), REPLACED),
    Case("squeeze_moves_an_empty_axis", squeezed("float[1,0,3]", [0]), REPLACED),
    Case("unsqueezes_unsorted_axes", unsqueezed("float[2,3]", [3, 0, 1]), REPLACED),
    Case("negative_axes_count_in_the_result", unsqueezed("float[2,3]", [-1, -3]), REPLACED),
    Case("unsqueezes_a_scalar", unsqueezed("float", [0]), REPLACED),
    Case("unsqueeze_in_opset_11", one("Unsqueeze<axes=[-2]>(x)", "float[2,3]", opset=11), REPLACED),
    Case("unsqueeze_moves_a_symbol", unsqueezed("float[N,3]", [0]), REPLACED),
    Case(
        "empty_axis_moves_without_allowzero",
        one("Unsqueeze(x, axes)", "float[3,0]", axes=[0], opset=13),
        REPLACED,
    ),
    Case("squeeze_moves_two_symbols", squeezed("float[1,N,M]", [0])),
    Case("unsqueeze_moves_two_symbols", unsqueezed("float[N,M]", [0])),
    Case("one_symbol_stays_and_one_moves", unsqueezed("float[N,M]", [1])),
    Case(
        "default_axes_depend_on_a_symbol",
        model("(float[N,1,3] x) => (int64[?] y) { s = Squeeze(x)  y = Shape(s) }"),
    ),
    from_test_case("test_case_24", REPLACED),
    from_test_case("test_case_24_distinct", REPLACED),
)


@pattern()
def draw(g: Sketch) -> None:
    y = g.source(dtypes=NUMBERS, sizes=(1, 3))
    for _ in range(g.integer(1, 2)):
        y = g.pick((unsqueeze, squeeze))(g, y)
