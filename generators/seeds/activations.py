"""Each spelling of GELU, the gated activations, and Softmax with what stands around it."""

import math

from onnx_conformance.cases import Value

from ._parts.blocks import SeedFamily, block
from ._parts.blueprint import Blueprint


def _preactivation(g: Blueprint) -> Value:
    shape = g.choice("of", (2, 4, 4), (), (4,), rare=[(4, 1), (4, 4), (2, 0)])
    x = g.input(g.batched(shape), g.floats())
    if not g.strays("biased"):
        return x
    if x.rank and g.strays("projected"):
        x = g.op("MatMul", x, g.weights(x.shape[-1:] * 2, x.dtype))
    return g.commuted("Add", x, g.parameter("bias", x))


def _gated(g: Blueprint, x: Value, curve: Value) -> Value:
    """x · ½ · (curve + 1), in each order."""
    gate = g.commuted("Add", curve, g.number("one", 1, x))
    half = g.number("half", 0.5, x)
    x = g.input(x.shape, x.dtype) if g.strays("gates_another_tensor") else x
    halved = g.choice("halving", "product", "input", "gate", "product_from_the_left")
    if halved == "input":
        return g.commuted("Mul", g.commuted("Mul", x, half), gate)
    if halved == "gate":
        return g.commuted("Mul", x, g.commuted("Mul", half, gate))
    product = g.commuted("Mul", x, gate)
    return g.op("Mul", product, half) if halved == "product" else g.op("Mul", half, product)


@block(17, 20, since=9)
def erf_gelu(g: Blueprint) -> None:
    g.choice("in", "float32", "float16")  # onnxruntime has no Erf in float64.
    x = _preactivation(g)
    spelling = g.choice("scaled_by", "division", "product", "inverted_division")
    if spelling == "product":
        scaled = g.commuted("Mul", x, g.number("root", math.sqrt(0.5), x))
    else:
        operands = [x, g.number("root", math.sqrt(2), x)]
        scaled = g.op("Div", *operands[:: 1 if spelling == "division" else -1])
    _gated(g, x, g.op("Erf", scaled))


@block(17, 20, since=9)
def tanh_gelu(g: Blueprint) -> None:
    source = _preactivation(g)
    x = g.cast(source, "float32") if g.strays("computed_in_float32") else source
    cubic, slope = g.number("cubic", 0.044715, x), g.number("slope", math.sqrt(2 / math.pi), x)
    spelling = g.choice("cube_as", "power", "products", "factored")
    if spelling == "factored":
        square = g.commuted("Mul", g.commuted("Mul", x, cubic), x)
        factor = g.commuted("Add", square, g.number("inner_one", 1, x))
        inner = g.commuted("Mul", g.commuted("Mul", x, slope), factor)
    else:
        if spelling == "power":
            cube = g.op("Pow", x, g.number("exponent", 3, x))
        else:
            cube = g.commuted("Mul", x, g.op("Mul", x, x))
        inner = g.commuted("Mul", slope, g.commuted("Add", x, g.commuted("Mul", cubic, cube)))
    y = _gated(g, x, g.op("Tanh", inner))
    if y.dtype != source.dtype:
        g.cast(y, source.dtype)


@block(20, since=13)
def gelu_operator(g: Blueprint) -> None:
    x = _preactivation(g)
    kind = g.choice("as", "standard", "tanh", "Gelu", "FastGelu")
    if kind in ("standard", "tanh"):
        g.op("Gelu", x, approximate="tanh" if kind == "tanh" else None)
    else:
        g.contrib(kind, x, like=x)


@block(17, since=9)
def sigmoid_gate(g: Blueprint) -> None:
    """Quick GELU, SiLU where there is no factor, and SwiGLU where a second product follows."""
    x = _preactivation(g)
    factor = g.choice("factor", 1.702, None, rare=(-1.0, 0.0))
    scaled = x if factor is None else g.commuted("Mul", x, g.number("slope", factor, x))
    gate = g.op(g.choice("curve", "Sigmoid", "HardSigmoid"), scaled)
    gated = {"input": x, "scaled": scaled}.get(g.choice("gates", "input", "scaled", "another"))
    y = g.commuted("Mul", gated or g.input(x.shape, x.dtype), gate)
    up = g.choice("times", None, x.shape, (4, 1), rare=[()])
    if up is not None:
        g.commuted("Mul", y, g.input(up, x.dtype))


@block(18, since=11)
def gated_mlp(g: Blueprint) -> None:
    x = g.input((g.symbol("batch", 2), 4, 4), g.floats())
    if g.strays("packed"):
        both = g.op("MatMul", x, g.weights((4, 8), x.dtype))
        gate, up = g.op_many("Split", both, outputs=2, axis=-1, split=[4, 4])
    else:
        gate, up = (g.op("MatMul", x, g.weights((4, 4), x.dtype)) for _ in range(2))
    hidden = g.commuted("Mul", g.commuted("Mul", gate, g.op("Sigmoid", gate)), up)
    g.op("Add", x, g.op("MatMul", hidden, g.weights((4, 4), x.dtype)))


@block(17, 12, since=9)
def softmax(g: Blueprint) -> None:
    source = g.input((4, 4, 4), g.floats())
    x = g.commuted("Add", source, g.parameter("bias", source)) if g.strays("biased") else source
    x = g.cast(x, "float32") if g.strays("computed_in_float32") else x
    y = g.op("Softmax", x, axis=g.choice("axis", -1, None, 1))
    y = y if y.dtype == source.dtype else g.cast(y, source.dtype)
    if g.strays("then_dropout"):
        g.commuted("Add", g.op("Dropout", y), source)


_FAMILY = SeedFamily(
    erf_gelu,
    erf_gelu.form("with_bias", "bias", "of", "opset", biased=True),
    erf_gelu.form("gpt2", "of", "half", "one", "gates*", halving="input"),
    tanh_gelu.form("gpt2", "*", halving="input"),
    tanh_gelu.form("dynamo", "of", "in", "half", "cubic", halving="gate"),
    tanh_gelu.form("bloom", "of", "inner_one", "slope", halving="input", cube_as="factored"),
    *(
        it.form("after_linear", "bias", halving="input", biased=True, projected=True, symbolic=True)
        for it in (erf_gelu, tanh_gelu)
    ),
    gelu_operator.form("with_bias", "bias", "as", "operands*", "of", biased=True),
    gelu_operator.form("contrib", "bias", "operands*", biased=True, **{"as": "Gelu"}),
    sigmoid_gate,
    sigmoid_gate.form("silu", "in", "of", "times", factor=None),
    gated_mlp,
    softmax,
    softmax.form("half", "axis", **{"in": "float16"}, computed_in_float32=True),
)
CASES, draw = _FAMILY.cases, _FAMILY.draw
