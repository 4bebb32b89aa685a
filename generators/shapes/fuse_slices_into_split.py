"""Several Slices of one tensor."""

from itertools import pairwise
from typing import Any

from onnx_conformance.cases import NUMBERS, Case, ModelSource, Sketch, model, none_of, pattern

from .._shared.lapses import needing_static_sizes
from .._shared.layout import slice_of

FUSED = none_of("Slice")
FAR = 2**63 - 1


def cut(x: str, *parts: tuple[Any, ...], opset: int = 18) -> ModelSource:
    """Each part is a Slice's starts, ends, axes and perhaps steps. A Neg reads each."""
    lines = []
    constants: dict[str, Any] = {}
    for index, part in enumerate(parts):
        roles = zip(("starts", "ends", "axes", "steps"), part, strict=False)
        given = {f"{role}{index}": it if isinstance(it, list) else [it] for role, it in roles}
        lines.append(f"t{index} = Slice(x, {', '.join(given)})  y{index} = Neg(t{index})")
        constants |= given
    outputs = ", ".join(f"y{index}" for index in range(len(parts)))
    return model(
        f"(float[{x}] x) => ({outputs}) {{ {'  '.join(lines)} }}", opset=opset, **constants
    )


def tail_then_head(length: int, opset: int) -> ModelSource:
    """Some matchers see only this order. The head is the shorter part of an odd length."""
    text = f"""(float[3,{length}] x) => (head, tail) {{
        tail = Slice(x, middle, end, axes)  head = Slice(x, start, middle, axes)
    }}"""
    return model(text, start=[0], middle=[length // 2], end=[length], axes=[-1], opset=opset)


HALVES = ((0, 2, 1), (2, 4, 1))
CASES = needing_static_sizes(
    Case("halves", cut("4,4", *HALVES), FUSED),
    Case("halves_in_opset_11", cut("4,4", *HALVES, opset=11), FUSED),
    Case("second_half_is_longer", cut("2,5", (0, 2, -1), (2, 5, -1)), FUSED),
    Case("first_half_is_longer", cut("2,5", (0, 3, 1), (3, 5, 1)), FUSED),
    Case("three_out_of_order", cut("6,2", (3, FAR, 0), (-9, 1, -2), (1, -3, 0)), FUSED),
    Case("second_half_comes_first", cut("4,4", *HALVES[::-1]), FUSED),
    Case("tail_first_in_opset_13", tail_then_head(6, opset=13), FUSED),
    Case("longer_tail_first", tail_then_head(5, opset=18), FUSED),
    Case("symbolic_batch", cut("N,4", *HALVES), FUSED),
    Case("other_axis_is_kept_whole", cut("4,4", ([0, 0], [FAR, 2], [0, 1]), (2, 4, 1)), FUSED),
    Case(
        "bounds_as_attributes",
        model(
            """(float[4,4] x) => (y, z) {
                y = Slice<starts=[0], ends=[1]>(x)  z = Slice<starts=[1], ends=[4]>(x)
            }""",
            opset=9,
        ),
        FUSED,
    ),
    Case("along_both_axes", cut("4,4", *HALVES, (0, 1, 0), (1, 4, 0)), FUSED),
    Case("gap", cut("2,5", (0, 2, 1), (3, 5, 1))),
    Case("overlap", cut("2,4", (0, 3, 1), (2, 4, 1))),
    Case("first_is_left_out", cut("2,5", (1, 3, 1), (3, 5, 1))),
    Case("last_is_left_out", cut("2,5", (0, 2, 1), (2, 4, 1))),
    Case("different_axes", cut("4,4", (0, 2, 0), (2, 4, 1))),
    Case("second_axis_is_cut_too", cut("4,4", ([0, 0], [3, 2], [0, 1]), (2, 4, 1))),
    Case("steps", cut("2,8", (0, 4, 1, 2), (4, 8, 1, 2))),
    Case("even_and_odd", cut("2,4", (0, 4, 1, 2), (1, 4, 1, 2))),
    Case("one_runs_backwards", cut("2,4", (0, 2, 1), (3, 1, 1, -1))),
    Case("one_is_empty", cut("2,4", (0, 2, 1), (2, 2, 1), (2, 4, 1))),
    Case("same_half_twice", cut("4,4", *HALVES, HALVES[0])),
    Case("symbolic_length", cut("2,N", (0, 2, 1), (2, FAR, 1))),
    Case(
        "of_two_tensors",
        model(
            "(float[4] x, float[4] w) => (y, z) { y = Slice(x, a, b)  z = Slice(w, b, c) }",
            a=[0],
            b=[2],
            c=[4],
        ),
    ),
    Case(
        "one_is_in_a_branch",
        model(
            """(float[4] x, bool go) => (y, float[2] z) {
                y = Slice(x, a, b)
                z = If(go) <
                    then_branch = t () => (float[2] u) { u = Slice(x, b, c) },
                    else_branch = e () => (float[2] v) { v = Neg(y) }
                >
            }""",
            a=[0],
            b=[2],
            c=[4],
        ),
    ),
)


@pattern()
def draw(g: Sketch) -> None:
    x = g.source(dtypes=NUMBERS, sizes=(2, 6))
    axis = g.integer(0, x.rank - 1)
    size = x.shape[axis]
    borders = sorted(g.subset(range(1, size), at_least=1)[:2])
    for start, end in g.permutation(list(pairwise([0, *borders, size]))):
        if g.rarely(10):
            slice_of(g, x)
            continue
        starts = [g.pick((start, start - size))]
        ends = [g.pick((end, FAR if end == size else end - size))]
        axes = None if axis == 0 and g.flag() else [g.axis(axis, x.rank)]
        g.op("Slice", x, starts=starts, ends=ends, axes=axes)
