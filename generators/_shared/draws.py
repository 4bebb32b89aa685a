"""Nodes that many patterns contain, with every attribute and optional input drawn."""

from collections.abc import Sequence

from onnx_conformance.cases import Sketch, Value

ARITHMETIC = ("Add", "Mul", "Sub", "Div")
_STATISTICS_BEFORE_OPSET_14 = 4
_STATISTICS = 2


def gemm(g: Sketch, x: Value) -> Value:
    trans_a, trans_b = g.maybe(0, 1), g.maybe(1, 0)
    rows, inner = x.shape[::-1] if trans_a else x.shape
    columns = g.size()
    weight = g.weights((columns, inner) if trans_b else (inner, columns), x.dtype)
    bias = None
    if g.opset < 11 or not g.rarely(4):
        bias = g.operand(g.broadcast_shape((rows, columns), may_grow=False), x.dtype)
    alpha, beta = g.maybe(0.5, -2.0, 1.0), g.maybe(0.25, -3.0, 0.0, 1.0)
    return g.op("Gemm", x, weight, bias, alpha=alpha, beta=beta, transA=trans_a, transB=trans_b)


def matmul(g: Sketch, x: Value) -> Value:
    """With a constant matrix, or now and then a vector or a stack of matrices."""
    inner = x.shape[-1]
    shape: tuple[int, ...] = (inner, g.size())
    if g.rarely():
        shape = g.pick([(inner,), (*x.shape[-3:-2], *shape), (1, *shape)])
    return g.op("MatMul", x, g.weights(shape, x.dtype))


def batchnorm(g: Sketch, x: Value) -> Value:
    """At inference, or now and then in training."""
    channels = x.shape[1:2]
    gain, offset, mean = (g.weights(channels, x.dtype) for _ in range(3))
    is_training = g.rarely(10)
    has_mode = g.has("BatchNormalization", "training_mode")
    statistics = is_training * (_STATISTICS if has_mode else _STATISTICS_BEFORE_OPSET_14)
    y, *extras = g.op_many(
        "BatchNormalization",
        *(x, gain, offset, mean, g.variances(channels, x.dtype)),
        outputs=1 + statistics,
        shapes=[x.shape] + [channels] * statistics,
        epsilon=g.maybe(1e-3, 0.1, 1e-7),
        momentum=g.maybe(0.5),
        training_mode=(1 if is_training else g.maybe(0)) if has_mode else None,
    )
    for extra in extras:
        g.discard(extra)
    return y


def arithmetic(
    g: Sketch, x: Value, ops: Sequence[str] = ARITHMETIC, shape: Sequence[int] | None = None
) -> Value:
    """One of `ops` with a constant on either side, of `shape` or of any that broadcasts."""
    op = g.pick(ops)
    shape = g.broadcast_shape(x.shape) if shape is None else shape
    if op == "Div" and x.dtype.kind != "f":
        # An integer division by zero is no valid model.
        return g.op(op, x, g.weights(shape, x.dtype, positive=True))
    constant = g.operand(shape, x.dtype)
    return g.op(op, constant, x) if g.rarely(3) else g.op(op, x, constant)
