"""A Conv or Gemm whose bias comes from DequantizeLinear."""

from typing import Any

import numpy as np

from onnx_conformance.cases import (
    FLOAT32,
    Case,
    ModelSource,
    Sketch,
    at_most,
    model,
    none_of,
    pattern,
    weights,
)

from ._quantized import NEWEST_QUANTIZED_OPSET, dequantize

FOLDED = none_of("DequantizeLinear")
LEVELS = np.array([100, -20, 7], np.int8)
ZEROS = np.array([3, -100, 50], np.int8)


def conv(bias: str = "(q, scale)", op: str = "Conv", **changes: Any) -> ModelSource:
    text = f"(float[1,3,3,3] x) => (y) {{ b = DequantizeLinear{bias}  y = {op}(x, w, b) }}"
    return model(text, **{"w": weights(3, 3, 2, 2), "q": LEVELS, "scale": 0.03} | changes)


def gemm(bias: str = "(q, scale)", **changes: Any) -> ModelSource:
    text = f"(float[3,3] x) => (y) {{ b = DequantizeLinear{bias}  y = Gemm<beta=0.5>(x, w, b) }}"
    return model(text, **{"w": weights(3, 3), "q": LEVELS, "scale": 0.03} | changes)


MATRIX = {"q": weights(3, 3, dtype="int8"), "scale": [0.5, 0.03, 2.0], "zero": ZEROS}
CASES = [
    Case("zero_point", conv("(q, scale, zero)", zero=np.int8(-100)), FOLDED),
    Case("int32_levels", conv(q=np.array([70000, -3, 2**24 + 1], np.int32), scale=1e-6), FOLDED),
    Case(
        "unsigned_levels_below_the_zero_point",
        conv("(q, scale, zero)", q=np.array([0, 100, 255], np.uint8), zero=np.uint8(128), opset=10),
        FOLDED,
    ),
    Case(
        "for_each_channel",
        conv("<axis=0>(q, scale, zero)", scale=[0.5, 0.03, 2.0], zero=ZEROS),
        FOLDED,
    ),
    Case("scale_of_shape_1", conv(scale=[0.03]), FOLDED),
    Case("depthwise", conv(op="Conv<group=3>", w=weights(3, 1, 2, 2)), FOLDED),
    Case("transposed", conv(op="ConvTranspose"), FOLDED),
    Case("gemm", gemm("(q, scale, zero)", zero=np.int8(5)), FOLDED),
    Case("scalar_bias", gemm(q=np.int8(40)), FOLDED),
    Case("matrix_along_the_default_axis", gemm("(q, scale, zero)", **MATRIX), FOLDED),
    Case("matrix_along_its_rows", gemm("<axis=-2>(q, scale, zero)", **MATRIX), FOLDED),
    Case(
        "blocks",
        gemm(
            "<axis=0, block_size=2>(q, scale)",
            q=weights(3, 3, dtype="int8"),
            scale=weights(2, 3, positive=True),
            opset=21,
        ),
        FOLDED,
    ),
    Case(
        "weight_is_quantized_too",
        model(
            """(float[3,3] x) => (y) {
                w = DequantizeLinear(levels, scale)  b = DequantizeLinear(q, scale)
                y = Gemm(x, w, b)
            }""",
            levels=weights(3, 3, dtype="int8"),
            q=LEVELS,
            scale=0.03,
        ),
        at_most(DequantizeLinear=1),
    ),
    Case(
        "no_bias",
        model(
            "(float[1,3,3,3] x) => (y) { w = DequantizeLinear(q, scale)  y = Conv(x, w) }",
            q=weights(3, 3, 2, 2, dtype="int8"),
            scale=0.03,
        ),
    ),
    Case(
        "bias_from_another_operator",
        model(
            "(float[3,3] x) => (y) { b = Add(c, d)  y = Gemm(x, w, b) }",
            w=weights(3, 3),
            c=weights(3),
            d=0.5,
        ),
    ),
    Case(
        "levels_at_run_time",
        model(
            """(float[3,3] x, int8[3] q) => (y) {
                b = DequantizeLinear(q, scale)  y = Gemm(x, w, b)
            }""",
            w=weights(3, 3),
            scale=0.03,
        ),
    ),
]

_CARRIED = "the layer is kept as it is"


@pattern(
    since=10,
    until=NEWEST_QUANTIZED_OPSET,
    excused={
        "Conv*.[adgkops]*": _CARRIED,
        "Gemm.[abt]*": _CARRIED,
    },
)
def draw(g: Sketch) -> None:
    x = g.source(ranks=(2, 4, 2, 3), dtypes=FLOAT32)
    width = g.size()
    if x.rank == 2:
        op, kernel = "Gemm", [x.shape[1], width]
        shape = g.pick([(width,), (x.shape[0], width), (x.shape[0], 1), ()])
    else:
        op, shape = g.pick(("Conv", "ConvTranspose")), (width,)
        channels = (width, x.shape[1]) if op == "Conv" else (x.shape[1], width)
        kernel = [*channels, *[1] * (x.rank - 2)]
    bias = None
    if g.opset < 11 or not g.rarely():
        kind = g.pick(("int32", "int8", "uint8"))
        levels = g.input(shape, "int8") if g.rarely(12) else g.weights(shape, kind)
        bias = dequantize(g, levels, x.dtype)
    g.op(op, x, g.weights(kernel, x.dtype), bias)
