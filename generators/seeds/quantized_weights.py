"""Products and convolutions whose weights and biases are stored as integers."""

import numpy as np

from onnx_conformance.cases import Value

from ._parts.blocks import SeedFamily, block
from ._parts.blueprint import Blueprint, Shape, typed
from ._parts.grids import Quantization, activation_grid, grid, levels
from ._parts.layers import activation

_INPUT_STEP, _WEIGHT_STEP, _OUTPUT_STEP = 0.05, 0.01, 0.07


def _activations(g: Blueprint, shape: Shape) -> Value:
    x = g.input(shape, g.choice("in", "float32", rare=["float16"]))
    return x if g.strays("float_input") else activation_grid(g, "input", x).round(g, x)


def _weight_grid(g: Blueprint, like: Value, channels: int) -> Quantization:
    """`channels` is the axis that a kernel can scale; any other one it must leave alone."""
    dtype = g.choice("weight_as", "uint8", "int8", "int4", rare=("uint4", "int16", "int32"))
    kinds = ("middle", "absent", "shifted")
    zero = "absent" if dtype == "int32" else g.choice("weight_zero_point", *kinds)
    inner = (channels + 1) % 2 if like.rank == 4 else like.rank * 2 - 3 - channels
    axes = {"tensor": None, "channel": channels, "other_axis": inner % like.rank}
    per = g.choice("scale_per", *axes, "block", rare=["negative_axis"])
    if per == "block":
        return grid(g, dtype, _WEIGHT_STEP, zero, like, inner % like.rank, block_size=2)
    return grid(g, dtype, _WEIGHT_STEP, zero, like, axes.get(per, channels - like.rank))


def _weight(g: Blueprint, x: Value, shape: Shape, channels: int) -> Value:
    stored = g.choice("weight", "integers", "rounded_floats", "floats", "fed")
    if stored == "floats":
        return g.weights(shape, x.dtype)
    steps = _weight_grid(g, typed(x.dtype, *shape), channels)
    if stored == "integers":
        return steps.dequantize(g, levels(g, steps.dtype, shape))
    return steps.round(g, (g.input if stored == "fed" else g.weights)(shape, x.dtype))


def _bias(g: Blueprint, x: Value, shape: Shape) -> Value | None:
    """Kernels add it to the integer sum, which holds only on the scale of the products."""
    kinds = ("on_product_scale", "absent", "own_scale", "floats", "large_floats", "as_int8")
    kind = g.choice("bias", *kinds, rare=["own_scale_per_channel"])
    if kind == "absent":
        return None
    if kind.endswith("floats"):
        # In steps of the product's scale, a large one does not fit into int32.
        large = min(2e6, float(np.finfo(x.dtype).max) / 2)
        sizes = np.linspace(-1, 2, np.prod(shape, dtype=int)).reshape(shape)
        return g.constant(sizes * (1 if kind == "floats" else large), x.dtype)
    step = _INPUT_STEP * _WEIGHT_STEP * (1 if kind == "on_product_scale" else 30)
    per_channel = kind == "own_scale_per_channel" or g.answers.get("scale_per") == "channel"
    dtype, zero = ("int8", "shifted") if kind == "as_int8" else ("int32", "absent")
    axis = len(shape) - 1 if per_channel and shape else None
    steps = grid(g, dtype, step, zero, typed(x.dtype, *shape), axis)
    sums = np.linspace(-40, 55, np.prod(shape, dtype=int)).reshape(shape)
    return steps.dequantize(g, g.constant(sums * (30 if kind == kinds[0] else 1), dtype))


def _finish(g: Blueprint, y: Value) -> Value:
    op = g.choice("then", None, "Relu", rare=["Clip"])
    y = activation(g, y, op) if op else y
    if g.strays("float_output"):
        return y
    return activation_grid(g, "output", y, _OUTPUT_STEP).round(g, y)


@block(19, 13, 21, since=10)
def conv(g: Blueprint) -> None:
    op = g.choice("op", "Conv", rare=["ConvTranspose"])
    rank, groups = g.choice("rank", 2, 1, rare=[3]), g.choice("groups", 1, 4, rare=[2])
    x = _activations(g, (g.symbol("batch", 1), 4, *[4] * rank))
    weight = _weight(g, x, (4, 4 // groups, *[2] * rank), channels=int(op != "Conv"))
    windows = {
        "plain": {},
        "padded": {"pads": [1] * rank + [0] * rank},
        "strided": {"strides": [2] * rank},
        "dilated": {"dilations": [2] * rank},
    }
    window = windows[g.choice("window", "plain", "padded", rare=("strided", "dilated"))]
    y = _finish(g, g.op(op, x, weight, _bias(g, x, (4,)), group=groups, **window))
    pool = g.choice("pooled_by", None, "MaxPool", "AveragePool")
    if pool:
        y = g.op(pool, y, kernel_shape=[2] * rank, pads=[1] * 2 * rank)
        activation_grid(g, "pooled", y, _OUTPUT_STEP).round(g, y)


@block(19, 13, 21)
def gemm(g: Blueprint) -> None:
    trans_a, trans_b = g.choice("trans_a", None, 1), g.choice("trans_b", None, 1)
    x = _activations(g, (3, 3))
    weight = _weight(g, x, (3, 3), channels=0 if trans_b else 1)
    bias = _bias(g, x, g.choice("bias_shape", (3,), (3, 1), (), rare=[(1, 3), (3, 3), (1,)]))
    alpha, beta = g.choice("alpha", None, 2.0, rare=[-0.5]), g.choice("beta", None, 0.5, rare=[0.0])
    factors = {"alpha": alpha, "beta": beta, "transA": trans_a, "transB": trans_b}
    _finish(g, g.op("Gemm", x, weight, bias, **factors))


@block(19, 13, 21, since=10)
def matmul(g: Blueprint) -> None:
    x = _activations(g, g.choice("of", (3, 3), (3,), (3, 3, 3)))
    shape = g.choice("by", (3, 3), (3,), (3, 3, 3), rare=[(3, 1), (1, 3, 3)])
    weight = _weight(g, x, shape, channels=len(shape) - 1)
    if g.strays("weight_transposed"):
        weight = g.op("Transpose", weight)
    y = g.op("MatMul", *([weight, x] if g.strays("weight_first") else [x, weight]))
    bias = _bias(g, x, y.shape[-1:]) if g.strays("biased") else None
    _finish(g, g.commuted("Add", y, bias) if bias else y)


@block(21, since=21)
def blocked(g: Blueprint) -> None:
    """Weight-only quantization, as language models have it."""
    inner, columns = g.choice("weight_shape", (32, 2), (40, 3), (32, 32), rare=[(8, 2), (64, 1)])
    x = g.input((*g.choice("rows", (2,), (), (2, 3)), inner), g.choice("in", "float32", "float16"))
    dtype = g.choice("as", "int4", "uint4", "int8", "uint8")
    zero = g.choice("zero_point", "absent", "shifted", rare=("middle", "lowest"))
    op = g.choice("by", "MatMul", "Gemm")
    is_transposed = g.strays("transposed")
    shape = (columns, inner) if is_transposed else (inner, columns)
    axis = g.choice("axis", 0, 1, rare=[-2]) % 2 ^ is_transposed
    size = g.choice("block_size", 16, 32, 4, None, rare=[24])
    steps = grid(g, dtype, 0.1, zero, typed(x.dtype, *shape), axis, size)
    weight = steps.dequantize(g, levels(g, dtype, shape))
    if op == "Gemm":
        bias = g.parameter("bias", typed(x.dtype, 2, columns)) if g.strays("biased") else None
        g.op(op, x, weight, bias, transB=int(is_transposed), alpha=g.choice("alpha", None, 2.0))
    else:
        y = g.op(op, x, g.op("Transpose", weight) if is_transposed else weight)
        if g.strays("biased"):
            g.commuted("Add", y, g.parameter("bias", y))


@block(13, 21, since=10)
def stored(g: Blueprint) -> None:
    """A quantized constant that is rearranged before it is used."""
    steps = _weight_grid(g, typed("float32", 4, 4), channels=0)
    table = steps.dequantize(g, levels(g, steps.dtype, (4, 4)))
    op = g.choice("by", "Reshape", "Transpose", "Gather", "Unsqueeze", "Slice")
    if op == "Gather":
        table = g.op(op, table, g.input((3,), "int64"), axis=g.pick((None, 1)))
    else:
        arguments: dict[str, dict[str, list[int]]] = {
            "Reshape": {"shape": [2, 8]},
            "Unsqueeze": {"axes": [0]},
            "Slice": {"starts": [1], "ends": [3]},
        }
        table = g.op(op, table, **arguments.get(op, {}))
    g.op("Add", g.input(table.shape), table)


_SCALES = ("weight*", "scale_per", "bias")
_FAMILY = SeedFamily(
    conv,
    conv.form("per_channel", "weight*", "bias", "groups", scale_per="channel"),
    conv.form("signed", "zero_point", "scale_per", "window", **{"as": "int8"}, weight_as="int8"),
    conv.form("transpose", "weight", "scale_per", "bias", op="ConvTranspose"),
    conv.form(
        "transpose_float_bias", "groups", op="ConvTranspose", scale_per="channel", bias="floats"
    ),
    conv.form("float_bias", "scale_per", "weight", "input", bias="floats"),
    conv.form("bias_scale_nearly_right", input="slightly_coarser", weight_as="int8"),
    *(it.form("as_int4", **{"as": "int4"}) for it in (conv, gemm, matmul)),
    gemm,
    gemm.form("per_channel", "trans_b", "weight_zero_point", "bias*", scale_per="channel"),
    gemm.form("float_bias", "alpha", "beta", "bias_shape", "scale_per", bias="floats"),
    gemm.form("to_floats", "alpha", "bias", "scale_per", float_output=True),
    matmul,
    matmul.form("to_floats", *_SCALES, "of", "by", "input", float_output=True),
    matmul.form("per_channel", "weight_[tfz]*", "by", "biased", scale_per="channel"),
    matmul.form("weight_only", "weight_as", "scale_per", float_input=True, float_output=True),
    blocked,
    blocked.form("gemm", "transposed", "alpha", "biased", by="Gemm"),
    blocked.form("unsigned", "zero_point", "weight_shape", **{"as": "uint4"}),
    stored,
    stored.form("per_channel", "by", scale_per="channel"),
    stored.form("int8", "by", weight_as="int8", weight_zero_point="absent"),
    stored.form("in_blocks", "by", scale_per="block"),
)
CASES, draw = _FAMILY.cases, _FAMILY.draw
