"""Clip with every form of its bounds."""

from typing import Any

import numpy as np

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

REPLACED = none_of("Clip")


def clip(call: str = "Clip(x, low, high)", x: str = "float", **settings: Any) -> ModelSource:
    return model(f"({x}[3,4] x) => (y) {{ y = {call} }}", **settings)


CASES = [
    Case("bounds_are_not_0_and_6", clip(low=-0.5, high=0.75), REPLACED),
    Case("bounds_in_opset_11", clip(low=-0.5, high=0.75, opset=11), REPLACED),
    Case("bounds_as_attributes", clip("Clip<min=-0.5, max=0.75>(x)", opset=10), REPLACED),
    Case("default_attributes", clip("Clip<max=0.75>(x)", opset=9), REPLACED),
    Case("no_upper_bound", clip("Clip(x, low)", low=-0.5), REPLACED),
    Case("no_lower_bound", clip('Clip(x, "", high)', high=0.75, opset=13), REPLACED),
    Case("infinite_bound", clip(low=-np.inf, high=0.75, opset=12), REPLACED),
    Case("lower_bound_above_the_upper", clip(low=0.75, high=-0.5), REPLACED),
    Case("float16", clip(x="float16", low=np.float16(-0.3), high=np.float16(0.7)), REPLACED),
    Case(
        "two_with_different_bounds",
        model(
            "(float[3,4] x) => (y, z) { y = Clip(x, a, b)  z = Clip(x, b, c) }",
            a=-1.0,
            b=0.25,
            c=2.0,
        ),
        REPLACED,
    ),
    Case(
        "only_the_name_says_clip",
        model("(float[3,4] x) => (y) { [Clip_0] t = Neg(x)  [act] y = Clip(t, low) }", low=-0.5),
        REPLACED,
    ),
    Case(
        "bound_at_run_time",
        model("(float[3,4] x, float high) => (y) { y = Clip(x, low, high) }", low=-0.5),
    ),
    Case("integers", clip(x="int32", low=np.int32(-3), high=np.int32(2**24 + 1))),
    Case("float64_bounds", clip(x="double", low=np.float64(-0.1), high=np.float64(0.7))),
    Case("float16_in_opset_13", clip("Clip(x, low)", "float16", low=np.float16(0.5), opset=13)),
    Case(
        "another_function_has_the_name",
        model(
            """(float[3,4] x) => (float[3,4] y) {
                t = trt.plugins.CustomClipPlugin(x)  y = Clip(t, low)
            }
            <domain: "trt.plugins", opset_import: ["": 18]>
            CustomClipPlugin <clipMin, clipMax> (a) => (b) { b = Neg(a) }""",
            domains={"trt.plugins": 1},
            low=-0.5,
        ),
    ),
    from_test_case("relu6", REPLACED),
]


@pattern()
def draw(g: Sketch) -> None:
    x = g.source(dtypes=NUMBERS if g.opset >= 12 else ["float32"])
    number = float if x.dtype.kind == "f" else int
    low, high = g.maybe(0.0, -1.5, 0.1, 2.0), g.maybe(6.0, 1.0, 0.7, -2.0)
    low, high = (None if bound is None else number(bound) for bound in (low, high))
    if g.opset >= 11 and g.rarely():
        g.op("Clip", x, g.input((), x.dtype), max=high)
    else:
        g.op("Clip", x, min=low, max=high)
