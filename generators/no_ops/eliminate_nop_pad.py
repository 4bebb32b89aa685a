"""A Pad that adds nothing, and ones that crop as much as they add."""

from onnx_conformance.cases import NUMBERS, Case, Sketch, Value, none_of, pattern

from ._places import draw_inside, inside, places

GONE = none_of("Pad")
PAD = "u = Pad(t, pads)"
ON_AXES = 'u = Pad(t, pads, "", axes)'
NOTHING = [0, 0, 0, 0]
_FIRST_OPSET_WITH_WRAP = 19

CASES = [
    Case("zero_pads", inside(PAD, pads=NOTHING), GONE),
    Case("zero_pads_as_attribute", inside("u = Pad<pads=[0,0,0,0]>(t)", opset=10), GONE),
    Case("unused_fill", inside("u = Pad(t, pads, fill)", pads=NOTHING, fill=1.5), GONE),
    Case("fill_at_run_time", inside("u = Pad(t, pads, c)", fed="float c", pads=NOTHING), GONE),
    Case("reflect_mode", inside('u = Pad<mode="reflect">(t, pads)', pads=NOTHING), GONE),
    Case("one_axis", inside(ON_AXES, pads=[0, 0], axes=[-1]), GONE),
    *places("Pad", "({}, pads)", pads=NOTHING),
    Case("only_the_first_pad", inside(PAD, pads=[1, 0, 0, 0])),
    Case("only_the_last_pad", inside(PAD, pads=[0, 0, 0, 1])),
    Case("fill_of_zero", inside("u = Pad(t, pads, fill)", pads=[0, 1, 0, 0], fill=0.0)),
    Case("axis_zero", inside(ON_AXES, pads=[0, 1], axes=[0])),
    Case("crop", inside(PAD, pads=[0, -1, 0, 0])),
    Case("shift_keeps_the_shape", inside(PAD, pads=[0, 1, 0, -1])),
    Case("pads_of_two_axes_sum_to_zero", inside(PAD, pads=[1, -1, 0, 0])),
    Case("crop_as_attribute", inside("u = Pad<pads=[0,0,-1,0]>(t)", opset=10)),
    Case("shift_as_attribute", inside("u = Pad<pads=[-1,0,1,0]>(t)", opset=10)),
    Case("empty_tensor_is_padded", inside(PAD, "float[0,3]", pads=[1, 0, 0, 0])),
    Case(
        "pads_at_run_time",
        inside(
            f"pads = Where(flag, none, shift)  {PAD}",
            fed="bool flag",
            y="float[3,3]",
            none=NOTHING,
            shift=[0, 1, 0, -1],
        ),
    ),
]


def _pad(g: Sketch, x: Value) -> Value:
    axes = g.subset(range(x.rank), at_least=1) if g.has("Pad", "axes") and g.flag() else None
    padded = range(x.rank) if axes is None else axes
    pads = [0] * 2 * len(padded)
    mode = g.maybe("constant", "reflect", "edge", *["wrap"] * (g.opset >= _FIRST_OPSET_WITH_WRAP))
    index = g.integer(0, len(padded) - 1)
    if g.rarely(3) and x.shape[padded[index]] > 1:
        # Runtimes disagree on what the other modes copy from an axis that is also cropped.
        crops = [(1, -1), (-1, 1), (-1, 0)] if mode in (None, "constant") else []
        pads[index], pads[index + len(padded)] = g.pick([(1, 0), (0, 1), *crops])
    written = axes and [g.axis(axis, x.rank) for axis in axes]
    return g.op("Pad", x, pads=pads, mode=mode, constant_value=g.maybe(2, 0), axes=written)


@pattern()
def draw(g: Sketch) -> None:
    takes_integers = g.opset >= 11
    draw_inside(g, g.source(dtypes=NUMBERS if takes_integers else ["float32"]), _pad)
