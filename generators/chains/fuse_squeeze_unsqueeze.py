"""Squeeze and Unsqueeze in pairs. With many axes of size 1, wrong axes still give a valid model."""

from onnx_conformance.cases import (
    NUMBERS,
    Case,
    ModelSource,
    Sketch,
    at_most,
    model,
    none_of,
    pattern,
)

from .._shared.lapses import lapsing_in
from .._shared.layout import squeeze, unsqueeze
from ._links import links

GONE = none_of("Squeeze", "Unsqueeze", "Reshape")
ONE = at_most(Squeeze_or_Unsqueeze_or_Reshape=1)
_FIRST_OPSET_WITH_AXES_AS_INPUT = 13

Step = tuple[str, list[int] | None]


def out(*axes: int) -> Step:
    return "Squeeze", list(axes) or None


def into(*axes: int) -> Step:
    return "Unsqueeze", list(axes)


def chain(shape: str, *steps: Step, opset: int = 18) -> ModelSource:
    nodes, constants = [], {}
    for (op, axes), old, new in links(steps):
        if axes is None:
            nodes.append(f"{new} = {op}({old})")
        elif opset < _FIRST_OPSET_WITH_AXES_AS_INPUT:
            nodes.append(f"{new} = {op}<axes={axes}>({old})")
        else:
            nodes.append(f"{new} = {op}({old}, {new}_axes)")
            constants[f"{new}_axes"] = axes
    declared = f"float[{shape}]" if shape else "float"
    return model(f"({declared} x) => (y) {{ {'  '.join(nodes)} }}", opset=opset, **constants)


CASES = [
    Case("second_unsqueeze_shifts_the_first", chain("2,3", into(1), into(0)), ONE),
    Case("unsqueeze_undone", chain("2,3", into(1), out(1)), GONE, in_contexts=True),
    Case("unsqueezes_in_rising_order", chain("2,3", into(0), into(2)), ONE),
    Case("unsqueezes_on_one_axis", chain("2,3", into(1), into(1)), ONE),
    Case("unsqueezes_with_negative_axes", chain("2,3", into(-2), into(-1)), ONE),
    Case("unsqueezes_with_unsorted_axes", chain("2,3", into(3, 0), into(4, 1)), ONE),
    Case("unsqueezes_in_opset_9", chain("2,3", into(1), into(0, 1), opset=9), ONE),
    Case("unsqueezes_by_negative_attributes", chain("2,3", into(-1), into(0, -2), opset=11), ONE),
    Case("unsqueezes_of_a_scalar", chain("", into(0), into(-1)), ONE),
    Case("first_squeeze_shifts_the_second", chain("1,2,1,3,1", out(0), out(1)), ONE),
    Case("squeezes_on_one_axis", chain("1,1,2,1", out(0), out(0)), ONE),
    Case("squeezes_with_negative_axes", chain("1,2,1,3,1", out(-3), out(-1)), ONE),
    Case("squeezes_of_the_last_axis", chain("1,3,1,1", out(-1), out(-1)), ONE),
    Case("squeezes_from_both_ends", chain("1,1,3,1,2", out(-2), out(1), opset=11), ONE),
    Case("squeezes_with_unsorted_axes", chain("1,2,1,3,1,1", out(4, 0), out(1), opset=11), ONE),
    Case("second_squeeze_takes_every_one", chain("1,2,1,3,1", out(2), out()), ONE),
    Case("second_squeeze_has_no_attribute", chain("1,2,1", out(0), out(), opset=11), ONE),
    Case("first_squeeze_takes_every_one", chain("1,2,1", out(), into(0)), ONE),
    Case("squeeze_takes_more_than_was_added", chain("1,3", into(2), out()), ONE),
    Case("squeeze_takes_less_than_was_added", chain("2,3", into(0, 2), out(0)), ONE),
    Case("squeeze_undone", chain("2,1,3", out(1), into(-2)), GONE),
    Case("neighbouring_ones_cancel", chain("2,1,3", into(1), out(2)), GONE),
    Case("symbolic_sizes", chain("N,1,M,1,K", out(1), out(2)), ONE),
    Case("empty_tensor", chain("0,1,2", out(1), into(0, 2)), ONE),
    Case("three_in_a_row", chain("2,3", into(0), into(2), into(-1)), ONE),
    Case("unsqueeze_moves_the_one", chain("1,3", out(0), into(1))),
    Case("squeeze_takes_another_one", chain("3,1", into(0), out(2))),
    Case("one_moves_past_symbols", chain("N,M,1", into(0), out(-1))),
    Case(
        "symbol_may_be_squeezed",
        model(
            "(float[N,3] x) => (float y) { t = Unsqueeze(x, a)  u = Squeeze(t)  s = Shape(u)"
            "  n = Size(s)  y = Cast<to=1>(n) }",
            a=[0],
        ),
    ),
]
CASES = lapsing_in(
    "symbolic_dimensions",
    CASES,
    "second_squeeze_takes_every_one",
    "second_squeeze_has_no_attribute",
    "first_squeeze_takes_every_one",
    "squeeze_takes_more_than_was_added",
)


@pattern()
def draw(g: Sketch) -> None:
    y = g.source(ranks=[3, 2, 4, 1, 5], dtypes=NUMBERS, sizes=(1, 2))
    for _ in range(g.pick((2, 2, 3))):
        y = squeeze(g, y) if 1 in y.shape and g.flag() else unsqueeze(g, y)
