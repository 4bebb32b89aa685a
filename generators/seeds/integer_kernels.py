"""Operators that compute on integers, with the scaling that quantizers put around them."""

from onnx_conformance.cases import Value, Weights

from ._parts.blocks import SeedFamily, block
from ._parts.blueprint import Blueprint, Shape, typed
from ._parts.grids import Quantization, grid, levels
from ._parts.layers import activation


def _grid(g: Blueprint, step: float) -> Quantization:
    dtype = g.choice("as", "uint8", "int8")
    return grid(g, dtype, step, g.choice("zero_point", "shifted", "lowest"), typed("float32"))


def _quantized(g: Blueprint, shape: Shape, step: float = 0.05) -> tuple[Value, Value, Value | None]:
    steps = _grid(g, step)
    return steps.quantize(g, g.input(shape)), steps.scale, steps.zero_point


def _weight(g: Blueprint, shape: Shape, channels: int) -> tuple[Value, Value, Value | None]:
    dtype = g.choice("weight_as", "int8", "uint8")
    axis = channels if g.strays("per_channel") else None
    steps = grid(g, dtype, 0.01, "middle", typed("float32", *shape), axis)
    return levels(g, dtype, shape), steps.scale, steps.zero_point


def _padded(g: Blueprint, x: Value) -> Value:
    """Pad fills with 0, and a quantized kernel with its zero point."""
    if not g.strays("after_pad"):
        return x
    return g.op("Pad", x, pads=[0, 0, 1, 1, 0, 0, 1, 1], constant_value=g.pick((None, 123)))


def _rescaled(
    g: Blueprint, sums: Value, input_scale: Value, weight_scale: Value, axis: int
) -> None:
    y = g.cast(sums, "float32")
    if g.strays("scaled_in_two_steps"):
        y = g.op("Mul", g.op("Mul", y, input_scale), weight_scale)
    else:
        y = g.commuted("Mul", y, g.commuted("Mul", input_scale, weight_scale))
    if not g.strays("no_bias"):
        g.commuted("Add", y, g.parameter("bias", y, axis))


@block(13, 21, since=10)
def matmul_integer(g: Blueprint) -> None:
    shape = g.choice("of", (3, 3), (3,), (3, 3, 3))
    zero_point: Value | None
    if g.strays("static"):
        x, scale, zero_point = _quantized(g, shape)
    else:
        x, scale, zero_point = g.op_many("DynamicQuantizeLinear", g.input(shape), outputs=3)
    by = g.choice("by", (3, 3), (3,), (3, 3, 3))
    omitted = g.choice("without", None, "input_zero_point", "weight_zero_point")
    if omitted == "input_zero_point" and zero_point:
        g.discard(zero_point)
        zero_point = None
    for _ in range(g.choice("readers", 1, 2)):
        weight, weight_scale, weight_zero = _weight(g, by, -1)
        weight_zero = None if omitted == "weight_zero_point" else weight_zero
        sums = g.op("MatMulInteger", x, weight, zero_point, weight_zero)
        other_shape = g.choice("scale_shape", None, (3, 1), (3, 3), (1, 1, 1), rare=[(1, 3), (1,)])
        weight_scale = g.weights(other_shape) if other_shape else weight_scale
        input_scale = g.weights((3, 1)) if g.strays("input_scaled_by_row") else scale
        input_scale = g.constant(0.3, "float32") if g.strays("foreign_scale") else input_scale
        _rescaled(g, sums, input_scale, weight_scale, -1)


@block(13, since=11)
def conv_integer(g: Blueprint) -> None:
    x, scale, zero_point = g.op_many("DynamicQuantizeLinear", g.input((1, 3, 3, 3)), outputs=3)
    weight, weight_zero = levels(g, "uint8", (3, 3, 2, 2)), g.constant(128, "uint8")
    pads = g.choice("pads", None, [1, 0, 0, 1])
    sums = g.op("ConvInteger", _padded(g, x), weight, zero_point, weight_zero, pads=pads)
    _rescaled(g, sums, scale, g.constant(0.01, "float32"), 1)


@block(13, 21, since=11)
def qlinear_conv(g: Blueprint) -> None:
    groups = g.choice("groups", 1, 4)
    x, *input_grid = _quantized(g, (g.symbol("batch", 1), 4, 4, 4))
    weight, out = _weight(g, (4, 4 // groups, 2, 2), 0), _grid(g, 0.07)
    bias = None if g.strays("no_bias") else g.constant([900, -1500, 40, 2600], "int32")
    operands = (_padded(g, x), *input_grid, *weight, out.scale, out.zero_point, bias)
    y = g.op("QLinearConv", *operands, group=groups, pads=g.choice("pads", None, [1, 0, 0, 1]))
    then = g.choice("then", None, "MaxPool", "Clip", "Transpose", "QLinearGlobalAveragePool")
    if then == "MaxPool":
        y = g.op(then, y, kernel_shape=[2, 2], pads=g.pick((None, [1, 1, 1, 1])))
    elif then == "Clip":
        g.needs(12)
        y = g.op(then, y, min=0, max=100)
    elif then == "Transpose":
        y = g.op(then, y, perm=[0, 2, 3, 1])
    elif then:
        both = (out.scale, out.zero_point) * 2
        y = g.contrib(then, y, *both, like=typed(y.dtype, *y.shape[:2], 1, 1))
    out.dequantize(g, y)


@block(13, 21, since=10)
def qlinear_matmul(g: Blueprint) -> None:
    x, *input_grid = _quantized(g, g.choice("of", (3, 3), (3,), (2, 3, 3)))
    if g.strays("transposed"):
        x = g.op("Transpose", x, perm=[*range(x.rank - 2), *range(x.rank)[:-3:-1]])
    weight, out = _weight(g, (3, 3), 1), _grid(g, 0.07)
    out.dequantize(g, g.op("QLinearMatMul", x, *input_grid, *weight, out.scale, out.zero_point))


@block(13, since=11)
def qlinear_layer(g: Blueprint) -> None:
    """onnxruntime's own operators, between the Transposes that it pushes through them."""
    steps, out = _grid(g, 0.05), _grid(g, 0.07)
    x = g.op("Transpose", steps.quantize(g, g.input((1, 4, 4, 4))), perm=[0, 3, 1, 2])
    first, last = (x, steps.scale, steps.zero_point), (out.scale, out.zero_point)
    name = g.choice("op", "Add", "Mul", "Concat", "Sigmoid", "LeakyRelu", "Softmax", "AveragePool")
    op, axis = f"QLinear{name}", g.pick((1, -1, 2))
    if name in ("Add", "Mul"):
        other = _quantized(g, g.choice("operand", x.shape, (4,), (4, 1, 1), ()), 0.03)
        y = g.contrib(op, *first, *other, *last, like=x)
    elif name == "Concat":
        like = typed(x.dtype, 1, 8, 4, 4)
        y = g.contrib(op, *last, *first, *_quantized(g, x.shape, 0.03), like=like, axis=1)
    elif name == "AveragePool":
        y = g.contrib(op, *first, *last, like=typed(x.dtype, 1, 4, 3, 2), kernel_shape=[2, 3])
    elif name == "Softmax":
        y = g.contrib(op, *first, *last, like=x, axis=axis, opset=13)
    else:
        y = g.contrib(op, *first, *last, like=x)
    out.dequantize(g, g.op("Transpose", y, perm=[0, 2, 3, 1]))


@block(21, since=13)
def matmul_nbits(g: Blueprint) -> None:
    inner, columns, block_size = 32, 3, 16
    rows, dtype = g.choice("rows", (3,), (), (2, 3)), g.choice("in", "float32", "float16")
    packed = Weights(lambda random: random.randint(0, 256, (columns, 2, block_size // 2)))
    operands = [
        g.input((*rows, inner), dtype),
        g.constant(packed, "uint8"),
        g.weights((columns * inner // block_size,), dtype),
    ]
    own_bias = (None, None, g.weights((columns,), dtype)) if g.strays("own_bias") else ()
    like = typed(dtype, *rows, columns)
    sizes = {"K": inner, "N": columns, "bits": 4, "block_size": block_size}
    y = g.contrib("MatMulNBits", *operands, *own_bias, like=like, **sizes)
    y = g.commuted("Add", y, g.parameter("bias", y))
    if g.flag():
        activation(g, y, "Relu")


_FAMILY = SeedFamily(
    matmul_integer,
    matmul_integer.form("constant_scales", "scale_shape", "bias", "by", "without", static=True),
    conv_integer,
    qlinear_conv,
    qlinear_matmul,
    qlinear_layer,
    matmul_nbits,
)
CASES, draw = _FAMILY.cases, _FAMILY.draw
