"""Convolutions with the activations, sums and layers that runtimes fuse or lay out anew."""

from onnx_conformance.cases import Value

from ._parts.blocks import SeedFamily, block
from ._parts.blueprint import Blueprint
from ._parts.layers import ACTIVATIONS, LAYERS, activation, layer

# Blocked layouts take channels in eights or sixteens, and pad any other count.
_BLOCK = 16


def _conv(g: Blueprint, x: Value, channels: int) -> Value:
    rank = x.rank - 2
    groups = x.shape[1] if g.strays("depthwise") else 1
    kernel = g.choice("kernel", 1, 3)
    weight = g.weights((channels, x.shape[1] // groups, *[kernel] * rank), x.dtype)
    kind = g.choice("conv_bias", "constant", "absent", "fed")
    bias = (
        None
        if kind == "absent"
        else (g.input if kind == "fed" else g.weights)((channels,), x.dtype)
    )
    padding = {"auto_pad": "SAME_UPPER"} if g.flag() else {"pads": [kernel // 2] * 2 * rank}
    return g.op("Conv", x, weight, bias, group=groups, **padding)


def _image(g: Blueprint, channels: int) -> Value:
    sizes = g.choice("over", (4, 4), (4,), rare=[(2, 2, 2), (1, 1)])
    return g.input((g.symbol("batch", 1), channels, *sizes), g.choice("in", "float32", "float16"))


@block(17, 10, 22, since=9)
def activated(g: Blueprint) -> None:
    activation(g, _conv(g, _image(g, 4), 4), g.choice("by", "Relu", rare=ACTIVATIONS))


@block(17, 22, since=9)
def residual(g: Blueprint) -> None:
    channels = g.choice("channels", 4, _BLOCK, rare=[12])
    x = _image(g, channels)
    y = _conv(g, x, channels)
    if g.strays("activated_first"):
        y = activation(g, y, "Relu")
    kind = g.choice("plus", "input", "conv", "itself", "pooled", "constant", "wider_batch")
    if kind == "constant":
        other = g.parameter("bias", y, 1)
    elif kind == "wider_batch":
        other = g.input((2, *y.shape[1:]), y.dtype)
    elif kind in ("conv", "pooled"):
        other = _conv(g, g.op("GlobalAveragePool", x) if kind == "pooled" else x, channels)
    else:
        other = x if kind == "input" else y
    y = g.commuted(g.choice("joined_by", "Add", "Sum", "Mul", rare=["Sub"]), y, other)
    op = g.choice("then", "Relu", None, "Clip", "HardSigmoid", rare=ACTIVATIONS)
    if op:
        activation(g, y, op)


@block(19, since=11)
def between(g: Blueprint) -> None:
    """A layer that a runtime may keep in the blocked layout of the convolution before it."""
    channels = g.choice("channels", _BLOCK, 12, rare=[8])
    source = g.input((g.symbol("batch", 1), channels, 4, 4))

    def operand(shape: tuple[int, ...]) -> Value:
        is_image = shape == source.shape
        return _conv(g, source, channels) if is_image else g.weights(shape)

    y = layer(g, _conv(g, source, channels), operand)[0]
    if g.strays("then_conv") and y.rank == source.rank and y.dtype == source.dtype:
        _conv(g, y, y.shape[1])


@block(17, since=9)
def channels_last(g: Blueprint) -> None:
    """TensorFlow's layout, with a Transpose on either side of each convolution."""
    channels, g.may_raise_rank = g.choice("channels", 4, _BLOCK), False
    x = g.input((g.symbol("batch", 1), 4, 4, channels))
    for _ in range(g.choice("layers", 2, 1)):
        x = g.op("Transpose", x, perm=g.choice("into", [0, 3, 1, 2], [0, 3, 2, 1]))
        y = g.op(
            "Transpose", _conv(g, x, channels), perm=g.choice("back", [0, 2, 3, 1], [0, 3, 2, 1])
        )
        x = activation(g, g.commuted("Add", y, g.parameter("bias", y)), "Relu")


@block(17, since=9)
def excited(g: Blueprint) -> None:
    """Squeeze and excitation: an image times a gate for each of its channels."""
    channels = g.choice("channels", _BLOCK, 4)
    x = _conv(g, g.input((g.choice("batch", 1, 2), channels, 2, 2)), channels)
    is_mean = g.strays("pooled_by_mean")
    pooled = g.op("ReduceMean", x, axes=[2, 3]) if is_mean else g.op("GlobalAveragePool", x)
    gate = activation(g, _conv(g, pooled, channels), g.choice("gate", "Sigmoid", "HardSigmoid"))
    g.commuted("Mul", x, gate)


@block(17, since=9)
def self_gated(g: Blueprint) -> None:
    """SiLU and hard swish, spelled out after a convolution."""
    y = _conv(g, _image(g, _BLOCK), _BLOCK)
    g.commuted("Mul", y, activation(g, y, g.choice("gate", "HardSigmoid", "Sigmoid")))


_BLOCKED = ("MaxPool", "AveragePool", "Resize", "Concat", "Add", "Mul", "Transpose", "Pad")
_FAMILY = SeedFamily(
    activated,
    *(activated.form(op.lower(), "with*", by=op) for op in ACTIVATIONS[1:]),
    residual,
    residual.form("blocked", "plus", "joined_by", "activated_first", "then", channels=_BLOCK),
    residual.form("of_constant", "bias", "conv_bias", plus="constant"),
    *(between.form(op.lower(), "with*", "channels", layer=op) for op in _BLOCKED),
    *(between.form(op.lower(), layer=op) for op in LAYERS if "Global" in op or "Batch" in op),
    between.form("any_layer"),
    channels_last,
    excited.form("image", "channels", "batch", "gate", "operands*", "pooled*"),
    self_gated.form("conv", "gate", "with*"),
)
CASES, draw = _FAMILY.cases, _FAMILY.draw
