"""Matrix products with the transposes, scales, sums and activations that kernels absorb."""

from onnx_conformance.cases import Value

from ._parts.blocks import SeedFamily, block
from ._parts.blueprint import Blueprint
from ._parts.layers import ACTIVATIONS, activation


def _dtype(g: Blueprint) -> str:
    return g.choice("in", "float32", "float16", "float64", "int32", rare=["int64"])


def _transposed(g: Blueprint, x: Value, role: str) -> Value:
    *batch, rows, columns = range(max(x.rank, 2))
    perms = {
        "last_two": [*batch, columns, rows],
        "by_default": None,
        "identity": [*batch, rows, columns],
        "batch_inwards": [*range(1, columns), 0, columns],
        "batch_last": [*range(1, columns + 1), 0],
        "batch_first": [columns, *range(columns)],
        "ends": [columns, *range(1, columns), 0],
    }
    kinds = ["no", *perms]
    kind = g.choice(role, *kinds[: 4 if x.rank < 3 else None], rare=kinds[1:])
    if kind == "no":
        return x
    return g.op("Transpose", x, perm=perms[kind] if x.rank > 1 else None)


def _scaled(g: Blueprint, x: Value, place: str) -> Value:
    if g.choice("scale_on", "none", "result", "left", "right", "all") not in (place, "all"):
        return x
    rare = (0.0, -1.0, 1e-30) if x.dtype.kind == "f" else ()
    spelling = g.choice("scale_by", "Div", "Mul", "dividing_it")
    factor = g.number("scale", g.choice("scale_of", 3.0, rare=rare), x)
    if spelling == "dividing_it" and x.dtype.kind == "f":
        return g.op("Div", factor, x)
    if spelling == "Div" and (x.dtype.kind == "f" or g.answers["scale"] != "fed"):
        return g.op("Div", x, factor)
    return g.commuted("Mul", x, factor)


def _operands(g: Blueprint, dtype: str) -> list[Value]:
    left = g.input(g.choice("left_of", (3, 3), (3,), (3, 3, 3), rare=[(3, 3, 3, 3)]), dtype)
    shape = g.choice("right_of", (3, 3), (3,), (3, 3, 3), rare=[(3, 3, 3, 3), (1, 3, 3)])
    return [left, (g.weights if g.strays("right_is_constant") else g.input)(shape, dtype)]


@block(17, since=9)
def matmul(g: Blueprint) -> None:
    operands = []
    for role, x in zip(("left", "right"), _operands(g, _dtype(g)), strict=True):
        x = _transposed(g, x, role)
        x = g.cast(x, "float32") if g.strays("cast_before") else x
        operands.append(_scaled(g, x, role))
    _transposed(g, _scaled(g, g.op("MatMul", *operands), "result"), "result")


@block(17, since=9)
def fused_matmul(g: Blueprint) -> None:
    """onnxruntime's own product, whose flags a further Transpose or scale has to join."""
    shape = (3,) * g.choice("rank", 3, 2, rare=[4])
    left, right = (_transposed(g, g.input(shape), role) for role in ("left", "right"))
    flags = ["transA", "transB"] + ["transBatchA", "transBatchB"] * (len(shape) > 2)
    attributes = {flag: 1 for flag in flags if g.strays(flag.lower())}
    y = g.contrib("FusedMatMul", left, right, like=left, alpha=0.5, **attributes)
    _transposed(g, _scaled(g, y, "result"), "result")


@block(17, since=9)
def linear(g: Blueprint) -> None:
    shape = g.choice("of", (3, 3), (3,), (3, 3, 3), rare=[(1, 3), (2, 1, 3, 3), (0, 3)])
    x = g.input(g.batched(shape), _dtype(g))
    weight = g.weights(g.choice("by", (3, 3), (3,), (3, 1), rare=[(1, 3, 3)]), x.dtype)
    y = g.op("MatMul", _transposed(g, x, "left"), weight)
    y = g.commuted("Add", y, g.parameter("bias", y))
    op = g.choice("then", None, "Relu", rare=ACTIVATIONS)
    if op:
        activation(g, y, op)


@block(17, since=11)
def gemm(g: Blueprint) -> None:
    dtype = g.floats()
    left, right = (_transposed(g, g.input((3, 3), dtype), role) for role in ("left", "right"))
    bias = _transposed(g, g.input((3, 3), dtype), "addend") if g.strays("biased") else None
    alpha, beta = g.choice("alpha", None, 0.5), g.choice("beta", None, 2.0, 0.0)
    flags = {"transA": g.choice("trans_a", None, 1), "transB": g.choice("trans_b", None, 1)}
    y = _transposed(g, g.op("Gemm", left, right, bias, alpha=alpha, beta=beta, **flags), "result")
    op = g.choice("then", None, "Sum", rare=ACTIVATIONS)
    if op == "Sum":
        terms = [g.parameter("term", y) for _ in range(g.choice("terms", 1, 2, 0))]
        g.op(op, *g.permutation([y, *terms]), *[y] * g.strays("summed_twice"))
    elif op:
        activation(g, y, op)


@block(17, since=9)
def normalized(g: Blueprint) -> None:
    """A product and a BatchNormalization, with the rearranging that exporters put between."""
    x = g.input(g.choice("of", (3, 3), (3, 3, 3)), g.floats())
    y = g.op("MatMul", x, g.weights((3, 3), x.dtype))
    between = g.choice("through", None, "Reshape", "Transpose")
    if between:
        y = g.op(between, y, shape=[-1, 3, 1]) if between == "Reshape" else g.op(between, y)
    statistics = [g.weights((3,), x.dtype) for _ in range(3)] + [g.variances((3,), x.dtype)]
    g.op("BatchNormalization", y, *statistics, epsilon=g.choice("epsilon", 0.01, None))


_SHAPES = ("left_of", "right_of", "in")
_STACKS = {"left_of": (3, 3, 3), "right_of": (3, 3, 3)}
_FAMILY = SeedFamily(
    matmul.form("left_transposed", *_SHAPES, "cast*", "right*", "outputs", left="last_two"),
    matmul.form("right_transposed", *_SHAPES, right="last_two"),
    matmul.form("of_matrices", "left", "right", "result"),
    matmul.form("of_stacks", "left", "right", "result", **_STACKS),
    matmul.form("result_transposed", "left", "right", "scale_on", result="last_two"),
    matmul.form("scaled", *_SHAPES, "scale*", "outputs", scale_on="result"),
    matmul.form("left_scaled", "in", "scale*", "left", scale_on="left"),
    matmul.form("scaled_everywhere", "scale_by", scale_on="all"),
    fused_matmul.form("of_stacks", "left", "right"),
    fused_matmul.form("scaled", "scale*", scale_on="result"),
    fused_matmul.form("batch_transposed", "left", "right", transbatcha=True, transbatchb=True),
    fused_matmul.form("of_matrices", "trans?", rank=2, result="last_two"),
    linear,
    linear.form("of_stacks", "bias", "by", "symbolic", "then", of=(3, 3, 3)),
    linear.form(
        "half", "left", "outputs", **{"in": "float16"}, of=(3, 3, 3), symbolic=True, then="Relu"
    ),
    gemm.form("transposed", "left", "right", "result", "trans_?", "biased"),
    gemm.form("result_transposed", "biased", "trans_?", "left", result="last_two"),
    gemm.form("with_addend", "addend", biased=True),
    gemm.form("summed", "term*", "beta", "biased", "summed*", "outputs", then="Sum"),
    *(gemm.form(op.lower(), "with*", then=op, alpha=0.5) for op in ACTIVATIONS),
    gemm.form("activated", "in", "outputs", then="Relu"),
    normalized,
)
CASES, draw = _FAMILY.cases, _FAMILY.draw
