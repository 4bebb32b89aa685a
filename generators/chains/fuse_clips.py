"""Clip beside a Clip or a Relu."""

from math import inf
from typing import Any

import numpy as np

from onnx_conformance.cases import (
    FLOAT32,
    NUMBERS,
    Case,
    ModelSource,
    Sketch,
    Value,
    at_most,
    model,
    pattern,
)

from ._links import links

ONE = at_most(Clip_or_Relu=1)
RELU = "Relu"
_FIRST_OPSET_WITH_BOUNDS_AS_INPUTS = 11
_TYPES = {"float": np.float32, "double": np.float64, "int32": np.int32, "int64": np.int64}

Step = str | tuple[float | None, float | None]
"""RELU, or the bounds of a Clip."""


def chain(*steps: Step, dtype: str = "float", opset: int = 18) -> ModelSource:
    nodes: list[str] = []
    constants: dict[str, Any] = {}
    for step, old, new in links(steps):
        if isinstance(step, str):
            nodes.append(f"{new} = {step}({old})")
            continue
        given = {role: it for role, it in zip(("min", "max"), step, strict=True) if it is not None}
        if opset < _FIRST_OPSET_WITH_BOUNDS_AS_INPUTS:
            attributes = ", ".join(f"{role}={bound}" for role, bound in given.items())
            nodes.append(f"{new} = Clip<{attributes}>({old})")
            continue
        constants |= {
            f"{new}_{role}": np.array(bound, _TYPES[dtype]) for role, bound in given.items()
        }
        low = f"{new}_min" if "min" in given else '""'
        nodes.append(f"{new} = Clip({old}, {low}{f', {new}_max' if 'max' in given else ''})")
    return model(f"({dtype}[4,8] x) => (y) {{ {'  '.join(nodes)} }}", opset=opset, **constants)


CASES = [
    Case("ranges_overlap", chain((-1.0, 0.5), (-0.5, 1.0)), ONE),
    Case("clip_after_relu", chain(RELU, (-0.5, 0.75)), ONE, in_contexts=True),
    Case("second_range_is_inside", chain((-1.0, 1.0), (-0.25, 0.5)), ONE),
    Case("first_range_is_inside", chain((-0.25, 0.5), (-1.0, 1.0)), ONE),
    Case("second_range_is_above", chain((-1.0, -0.5), (0.25, 1.0)), ONE),
    Case("second_range_is_below", chain((0.25, 1.0), (-1.0, -0.5)), ONE),
    Case("first_bounds_cross", chain((0.5, -0.25), (-1.0, 1.0)), ONE),
    Case("second_bounds_cross", chain((-1.0, 1.0), (0.5, -0.25)), ONE),
    Case("one_bound_each", chain((None, 0.5), (-0.25, None)), ONE),
    Case("lower_bounds_only", chain((-0.25, None), (-0.5, None)), ONE),
    Case("bounds_of_zero", chain((0.0, 1.0), (-1.0, 0.0)), ONE),
    Case("infinite_bounds", chain((-inf, 0.5), (-inf, inf)), ONE),
    Case("positive_minimum_after_relu", chain(RELU, (0.25, 0.75)), ONE),
    Case("negative_range_after_relu", chain(RELU, (-1.0, -0.25)), ONE),
    Case("only_a_maximum_after_relu", chain(RELU, (None, 0.5)), ONE),
    Case("relu_after_clip", chain((-0.5, 0.75), RELU), ONE),
    Case("relu_after_a_negative_range", chain((-1.0, -0.25), RELU), ONE),
    Case("three_in_a_row", chain((-1.0, 1.0), (-0.5, 2.0), (-2.0, 0.25)), ONE),
    Case("attributes", chain((-1.0, 0.5), (-0.5, None), opset=9), ONE),
    Case("attributes_after_relu", chain(RELU, (-0.5, 0.75), opset=9), ONE),
    Case("attributes_before_relu", chain((None, 0.75), RELU, opset=10), ONE),
    Case("float64_after_relu", chain(RELU, (-0.1, 0.7), dtype="double"), ONE),
    Case("integers_after_relu", chain(RELU, (-2, 3), dtype="int32"), ONE),
    Case("integers_beyond_float64", chain((2**53 + 1, None), (0, None), dtype="int64"), ONE),
    Case(
        "two_clips_read_one_relu",
        model(
            "(float[4,8] x) => (y, z) { t = Relu(x)  y = Clip(t, a, b)  z = Clip(t, b, c) }",
            a=-0.5,
            b=0.25,
            c=0.75,
        ),
        at_most(Clip_or_Relu=2),
    ),
    Case(
        "minimum_at_run_time",
        model("(float[4,8] x, float low) => (y) { t = Relu(x)  y = Clip(t, low, high) }", high=9.0),
    ),
    Case(
        "relu_gives_the_bound",
        model("(float[4,8] x, float z) => (y) { low = Relu(z)  y = Clip(x, low, high) }", high=9.0),
    ),
    Case("leaky_relu_before_clip", chain("LeakyRelu<alpha=0.5>", (-0.25, 0.75))),
    Case("huge_integer_minimum_after_relu", chain(RELU, (2**53 + 1, None), dtype="int64")),
    Case(
        "relu_gives_the_maximum",
        model("(float[4,8] x, float z) => (y) { top = Relu(z)  y = Clip(x, low, top) }", low=-1.0),
    ),
    Case(
        "float16_infinity_meets_the_largest_number",
        model(
            "(float16[8] x) => (y) { big = Div(x, zero)  t = Relu(big)  y = Clip(t, low, high) }",
            zero=np.float16(0),
            low=np.finfo(np.float16).min,
            high=np.finfo(np.float16).max,
            opset=11,
        ),
    ),
]


def clip(g: Sketch, x: Value) -> Value:
    bounds = (0.0, -0.5, 0.75, -1.0, 0.1, 6.0) if x.dtype.kind == "f" else (0, -2, 3, 1, -7)
    low, high = sorted((g.pick(bounds), g.pick(bounds)), reverse=g.rarely())
    return g.op("Clip", x, min=None if g.rarely(4) else low, max=None if g.rarely(4) else high)


@pattern()
def draw(g: Sketch) -> None:
    y = g.source(dtypes=NUMBERS if g.opset >= 12 else FLOAT32)
    has_relu = y.dtype.kind == "f" or (y.dtype == np.int32 and g.opset >= 14)
    for _ in range(g.pick((2, 2, 3))):
        y = g.op("Relu", y) if has_relu and g.rarely(3) else clip(g, y)
