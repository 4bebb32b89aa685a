"""A scalar constant that is quantized or dequantized."""

from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto

from onnx_conformance.cases import FLOAT32, Case, ModelSource, Sketch, holds, model, pattern
from onnx_conformance.protos.walk import all_graphs, all_nodes

from ._quantized import NEWEST_QUANTIZED_OPSET, dequantize, scales


def _quantizes_no_scalar(result: ModelProto) -> bool:
    nodes = list(all_nodes(result.graph))
    scalars = {it.name for g in all_graphs(result.graph) for it in g.initializer if not it.dims}
    scalars |= {
        node.output[0]
        for node in nodes
        if node.op_type == "Constant" and not node.attribute[0].t.dims
    }
    quantizers = ("QuantizeLinear", "DequantizeLinear")
    return not any(node.op_type in quantizers and node.input[0] in scalars for node in nodes)


RESHAPED = holds("no scalar constant is quantized or dequantized", _quantizes_no_scalar)


def dequantized(body: str, x: str = "float[2,3]", outputs: str = "y", **more: Any) -> ModelSource:
    text = f"({x} x) => ({outputs}) {{ c = DequantizeLinear(q, scale, zero)  {body} }}"
    return model(text, q=np.int8(20), scale=0.03, zero=np.int8(-5), **more)


def rounded(body: str, x: str = "float[2,3]", outputs: str = "y") -> ModelSource:
    pair = "q = QuantizeLinear(value, scale, zero)  c = DequantizeLinear(q, scale, zero)"
    text = f"({x} x) => ({outputs}) {{ {pair}  {body} }}"
    return model(text, value=1.3, scale=0.25, zero=np.uint8(7))


CASES = [
    Case("dequantized_factor", dequantized("y = Mul(x, c)"), RESHAPED),
    Case("quantized_and_dequantized", rounded("y = Sub(c, x)"), RESHAPED, in_contexts=True),
    Case(
        "beside_a_vector_in_opset_10", dequantized("y = Add(x, c)", "float[3]", opset=10), RESHAPED
    ),
    Case("two_readers", dequantized("t = Mul(x, c)  y = Max(c, t, c)"), RESHAPED),
    Case(
        "signed_by_an_attribute",
        model(
            """(float[2,3] x) => (y) {
                q = QuantizeLinear<output_dtype=3>(value, scale)  c = DequantizeLinear(q, scale)
                y = Mul(x, c)
            }""",
            value=-1.3,
            scale=0.25,
            opset=21,
        ),
        RESHAPED,
    ),
    Case("is_never_read", dequantized("y = Neg(x)")),
    Case("beside_a_scalar", dequantized("y = Mul(x, c)", "float")),
    Case("pair_beside_a_scalar", rounded("y = Mul(x, c)", "float")),
    Case("is_an_output", dequantized("y = Mul(x, c)", outputs="y, c")),
    Case("levels_are_an_output", rounded("y = Mul(x, c)", outputs="y, q")),
    Case("one_reader_keeps_the_rank", dequantized("y = Mul(x, c)  z = Neg(c)", outputs="y, z")),
    Case("gains_an_axis", dequantized("t = Unsqueeze(c, axes)  y = Mul(x, t)", "float", axes=[0])),
    Case(
        "is_another_scale",
        dequantized("y = DequantizeLinear(x, c)", "int8[2,3]"),
    ),
    Case(
        "is_a_vector",
        model(
            "(float[2,3] x) => (y) { c = DequantizeLinear(q, scale)  y = Mul(x, c) }",
            q=np.array([5, -7, 9], np.int8),
            scale=0.03,
        ),
    ),
]

_PER_TENSOR = "a scalar has no axis and no blocks"


@pattern(
    since=10,
    until=NEWEST_QUANTIZED_OPSET,
    excused={
        "*.axis": _PER_TENSOR,
        "*.block_size": _PER_TENSOR,
        "QuantizeLinear.saturate": "it applies only to float8",
    },
)
def draw(g: Sketch) -> None:
    x = g.source(ranks=(2, 1, 3, 0), dtypes=FLOAT32)
    if g.flag():
        zero = g.weights((), g.pick(("uint8", "int8"))) if g.flag() else None
        names_its_type = zero is None and g.has("QuantizeLinear", "output_dtype")
        levels = g.op(
            "QuantizeLinear",
            *(g.weights((), x.dtype), scales(g, (), x.dtype), zero),
            output_dtype=g.maybe(TensorProto.INT8) if names_its_type else None,
            precision=g.maybe(TensorProto.FLOAT) if g.has("QuantizeLinear", "precision") else None,
        )
    else:
        levels = g.weights((), g.pick(("int8", "uint8", "int32")))
    scalar = dequantize(g, levels, x.dtype)
    g.op(g.pick(("Mul", "Add", "Sub", "Max")), *g.permutation([x, scalar]))
    if g.rarely():
        g.output(scalar)
