"""Layer, RMS, skip and group normalization, as exporters spell them.

The axes are equally long, so that a pass that takes the wrong one gives values and no error.
"""

from onnx_conformance.cases import Value

from ._parts.blocks import SeedFamily, block
from ._parts.blueprint import Blueprint


def _hidden(g: Blueprint) -> Value:
    shape = g.choice("of", (4, 4, 4), (4, 4), (4,), (4, 4, 1), rare=[(2, 4, 4, 4), (1, 3, 8)])
    return g.input(g.batched(shape), g.floats())


def _mean(g: Blueprint, x: Value, role: str) -> Value:
    """Both means take the same axes, unless the one in this role departs."""
    axes = g.choice("axes", [-1], [1], [-2, -1], None, rare=([0], [0, -1], [-1, -2], [x.rank - 1]))
    own = g.choice(role, "alike", "drops_its_axis", "on_another_axis", rare=("sum", "no_axis"))
    if own == "no_axis":
        return g.op("ReduceMean", x, noop_with_empty_axes=1)
    spelled_out = {"noop_with_empty_axes": 0} if g.opset >= 18 else {}
    return g.op(
        "ReduceSum" if own == "sum" else "ReduceMean",
        x,
        axes=[0] if own == "on_another_axis" else axes,
        keepdims=int(own != "drops_its_axis"),
        **spelled_out,
    )


def _over_deviation(g: Blueprint, x: Value, numerator: Value) -> Value:
    is_product = g.strays("square_as_product")
    square = g.op("Mul", x, x) if is_product else g.op("Pow", x, g.number("exponent", 2, x))
    variance = _mean(g, square, "variance")
    epsilon = g.number("epsilon", g.choice("epsilon_of", 1e-2, 1e-6, rare=(1e-5, 1e-12)), x)
    root = g.op("Sqrt", g.commuted("Add", variance, epsilon))
    spelling = g.choice("by", "division", "reciprocal", "one_over", rare=["inverted"])
    if spelling in ("division", "inverted"):
        return g.op("Div", *[numerator, root][:: 1 if spelling == "division" else -1])
    if spelling == "reciprocal":
        return g.op("Mul", numerator, g.op("Reciprocal", root))
    return g.commuted("Mul", numerator, g.op("Div", g.number("one", 1, root), root))


def _scaled(g: Blueprint, x: Value, source: Value) -> Value:
    """Back in the type that it had before it was normalized in another."""
    x = x if x.dtype == source.dtype else g.cast(x, source.dtype)
    if g.strays("no_scale"):
        return x
    return g.commuted("Mul", *[x, g.parameter("scale", x)][:: -1 if g.strays("scale_first") else 1])


def _stashed(g: Blueprint, x: Value) -> Value:
    dtype = g.choice("computed_in", None, "float64", rare=("float16", "float32"))
    return g.cast(x, dtype) if dtype else x


def _residual(g: Blueprint) -> Value:
    x = _hidden(g)
    like = g.batched(x.shape)
    if g.choice("sum_bias", None, "before", "after") == "before":
        x = g.op("MatMul", x, g.weights(x.shape[-1:] * 2, x.dtype))
        x = g.op("Add", x, g.parameter("residual_bias", x))
    shapes = {
        "full": like,
        "one_batch": (1, *like[1:]),
        "no_batch": like[1:],
        "one_position": (*like[:1], 1, *like[2:]),
        "one_feature": (*like[:-1], 1),
    }
    total = g.commuted("Add", x, g.input(shapes[g.choice("skip", *shapes)], x.dtype))
    if g.answers["sum_bias"] == "after":
        total = g.op("Add", total, g.parameter("residual_bias", total))
    if g.strays("sum_is_read"):
        g.op("Tanh", total)
    return total


@block(17, 13, 18, since=9)
def layer_norm(g: Blueprint) -> None:
    source = _residual(g) if g.strays("of_a_sum") else _hidden(g)
    x = _stashed(g, source)
    mean = _mean(g, x, "mean")
    centred = g.op("Sub", *([mean, x] if g.strays("mean_minus_input") else [x, mean]))
    numerators = {"centred": centred, "input": x}
    numerator = g.choice("numerator", *numerators, "centred_again")
    y = _over_deviation(g, centred, numerators.get(numerator) or g.op("Sub", x, mean))
    y = _scaled(g, y, source)
    if not g.strays("no_bias"):
        g.commuted("Add", y, g.parameter("bias", y))


@block(18, 13, 23, since=9)
def rms_norm(g: Blueprint) -> None:
    source = _residual(g) if g.strays("of_a_sum") else _hidden(g)
    x = _stashed(g, source)
    numerator = g.op("Tanh", x) if g.strays("of_another_tensor") else x
    _scaled(g, _over_deviation(g, x, numerator), source)


@block(17, 23, since=17)
def skip_norm(g: Blueprint) -> None:
    total = _residual(g)
    axis = g.choice("axis", -1, None, 1, rare=(0, -2, total.rank - 1))
    features = total.shape[axis or -1 :]
    shapes = {"whole": features, "one_element": (1,), "with_ones": (1, *features), "scalar": ()}
    scale = g.weights(shapes[g.choice("scale", *shapes)], total.dtype)
    epsilon = g.choice("epsilon", 0.01, None)
    op = g.choice("op", "LayerNormalization", "RMSNormalization")
    if op == "RMSNormalization":
        g.op(op, total, scale, axis=axis, epsilon=epsilon)
        return
    kind = g.choice("bias", *shapes, "absent")
    bias = None if kind == "absent" else g.weights(shapes[kind], total.dtype)
    outputs = g.choice("results", 1, 3, rare=[2])
    g.op_many(op, total, scale, bias, outputs=outputs, axis=axis, epsilon=epsilon)


@block(17, since=13)
def contrib_skip_norm(g: Blueprint) -> None:
    """A model that was fused before, and whose bias is still outside."""
    g.may_raise_rank = False
    x = g.op("MatMul", g.input(g.batched((4, 4, 4))), g.weights((4, 4)))
    operands = [g.commuted("Add", x, g.parameter("bias", x)), g.input(g.batched(x.shape))]
    operands = operands[:: -1 if g.strays("bias_on_the_skip") else 1]
    operands += [g.weights((4,)) for _ in range(3 if g.strays("own_bias") else 2)]
    g.contrib("SkipLayerNormalization", *operands, like=x, epsilon=g.choice("epsilon", 0.01, None))


@block(17, since=9)
def group_norm(g: Blueprint) -> None:
    x, groups = (
        g.input((2, 4, 4, 4), g.choice("in", "float32", "float16")),
        g.choice("groups", 2, 4),
    )
    grouped = g.op("Reshape", x, shape=[0, groups, -1])
    gain, offset = g.choice("inner_gain", 1, 2), g.choice("inner_offset", 0, 1)
    inner = [g.constant([it] * groups, x.dtype) for it in (gain, offset)]
    y = g.op("InstanceNormalization", grouped, *inner, epsilon=0.01)
    y = g.op("Reshape", y, shape=x.shape)
    y = g.op("Add", g.op("Mul", y, g.parameter("scale", y, 1)), g.parameter("bias", y, 1))
    if g.strays("then_silu"):
        g.op("Mul", y, g.op("Sigmoid", y))


_HALF = rms_norm.form("half", "scale", "by", **{"in": "float16"}, computed_in="float32")
_LLAMA = rms_norm.form("llama", "scale*", "epsilon", "operands*", "in", "of", by="reciprocal")
_FAMILY = SeedFamily(
    layer_norm,
    layer_norm.form("opset_14", "axes", "mean", "variance", "scale", opset=14),
    layer_norm.form("half", "scale", "bias", **{"in": "float16"}, computed_in="float32"),
    layer_norm.form("vector", "operands*", "scale_first", "opset", of=(4,)),
    layer_norm.form("vector_opset_14", "operands*", "scale_first", of=(4,), opset=14),
    rms_norm.form("vector", "operands*", "scale_first", "computed_in", of=(4,)),
    rms_norm,
    _HALF,
    _HALF.form("vector", "operands*", "scale_first", of=(4,)),
    _LLAMA,
    _LLAMA.form("residual", "sum*", "skip", "scale", of_a_sum=True),
    skip_norm,
    skip_norm.form(
        "biased", "residual_bias", "skip", "sum_is_read", sum_bias="before", symbolic=True
    ),
    contrib_skip_norm.form("symbolic", "*", symbolic=True),
    group_norm,
)
CASES, draw = _FAMILY.cases, _FAMILY.draw
