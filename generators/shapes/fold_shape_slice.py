"""A part of a shape."""

from typing import Any

from onnx_conformance.cases import Case, ModelSource, Rejected, Sketch, model, none_of, pattern

from .._shared.lapses import needing_static_sizes
from .._shared.layout import slice_of
from ._measuring import measured, partly_dynamic, shape_of

FOLDED = none_of("Slice")
FAR = 2**63 - 1


def part(
    start: int, end: int, step: int = 1, x: str = "N,3,4,5", shape: str = "Shape", **more: Any
) -> ModelSource:
    text = f"""(float[{x}] x) => (y, z) {{
        s = {shape}(x)  n = Slice(s, starts, ends, axes, steps)  y = Neg(n)  z = Relu(x)
    }}"""
    return model(text, **{"starts": [start], "ends": [end], "axes": [0], "steps": [step]} | more)


CASES = needing_static_sizes(
    Case("static_tail", part(1, FAR), FOLDED),
    Case("negative_bounds", part(-3, -1, axes=[-1]), FOLDED),
    Case("every_second", part(1, 4, 2), FOLDED),
    Case("backwards", part(-1, 0, -1), FOLDED),
    Case("backwards_to_the_front", part(1, -FAR, -1, "2,3,N"), FOLDED),
    Case("nothing", part(3, 1), FOLDED),
    Case("shape_has_a_start", part(0, 2, shape="Shape<start=1>", x="2,3,4,N"), FOLDED),
    Case("shape_has_an_end", part(-1, FAR, shape="Shape<end=-1>"), FOLDED),
    Case(
        "bounds_as_attributes",
        measured("float[N,3,4] x", "s = Shape(x)", "Slice<starts=[1], ends=[9]>(s)", opset=9),
        FOLDED,
    ),
    Case(
        "steps_without_axes",
        measured("float[N,3,4] x", "s = Shape(x)", 'Slice(s, one, end, "", one)', one=[1], end=[3]),
        FOLDED,
    ),
    Case(
        "bounds_as_literals",
        measured(
            "float[N,3,4] x",
            "s = Shape(x)  one = Constant<value_ints=[1]>()  end = Constant<value_ints=[3]>()",
            "Slice(s, one, end)",
        ),
        FOLDED,
    ),
    Case("symbols_go_into_shape", part(1, 3, x="2,N,M,5"), FOLDED),
    Case("both_ranges_compose", part(1, -1, x="2,3,N,M,6", shape="Shape<start=-4>"), FOLDED),
    Case("end_beyond_the_shapes_own", part(1, 9, x="2,N,4,5", shape="Shape<end=3>"), FOLDED),
    Case("symbols_in_opset_13", part(0, 2, opset=13)),
    Case("every_second_symbol", part(0, 4, 2)),
    Case("symbols_backwards", part(2, -FAR, -1)),
    Case(
        "whole_shape_is_an_output",
        model(
            "(float[N,3] x) => (s, y) { s = Shape(x)  y = Slice(s, zero, one) }", zero=[0], one=[1]
        ),
    ),
    Case(
        "sizes_were_changed",
        measured(
            "float[N,3] x",
            "s = Shape(x)  twice = Add(s, s)",
            "Slice(twice, zero, one)",
            zero=[0],
            one=[1],
        ),
    ),
    Case(
        "end_at_run_time",
        measured(
            "float[2,3,4] x, bool go",
            "s = Shape(x)  end = Where(go, one, two)",
            "Slice(s, zero, end)",
            zero=[0],
            one=[1],
            two=[2],
        ),
    ),
)


@pattern()
def draw(g: Sketch) -> None:
    sizes = shape_of(g, partly_dynamic(g))
    if sizes.shape == (0,):
        raise Rejected("an empty shape has no parts")
    g.op("Neg", slice_of(g, sizes))
    if g.rarely():
        g.output(sizes)
