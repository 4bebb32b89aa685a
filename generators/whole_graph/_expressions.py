"""Drawn operators of many kinds, for the transforms that take any node."""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto

from onnx_conformance.cases import Sketch, Value

Step = Callable[[Sketch, Value], Value]

EXCUSED = {
    "Cast.saturate": "only 8-bit floats use it",
    "Cast.round_mode": "only 8-bit floats use it",
}


def any_step(g: Sketch, x: Value) -> Value:
    """One node on `x`, whatever its type and shape. Its other operands are constants."""
    steps: list[Step] = [_elementwise, _arithmetic, _cast]
    if x.rank:
        steps += [_transpose, _gather, _reduce]
    if x.dtype == np.float32:
        steps += [_activation, _softmax] if x.rank else [_activation]
    return g.pick(steps)(g, x)


def _elementwise(g: Sketch, x: Value) -> Value:
    return g.op(g.pick(("Neg", "Abs", "Sign")), x)


def _arithmetic(g: Sketch, x: Value) -> Value:
    op = g.pick(("Add", "Sub", "Mul", "Div", "Mod"))
    operand = g.weights(g.broadcast_shape(x.shape), x.dtype)
    if op != "Mod":
        return g.op(op, x, operand)
    # A float remainder jumps, and so magnifies any rounding before it.
    if x.dtype.kind == "f" or not g.has("Mod"):
        return g.op("Sub", operand, x)
    # onnxruntime takes a truncated remainder in float64, which cannot hold every int64.
    return g.op("Mod", x, operand, fmod=g.maybe(1, 0) if x.dtype == np.int32 else None)


def _cast(g: Sketch, x: Value) -> Value:
    targets = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.INT64)
    return g.op("Cast", x, to=g.pick(targets))


def _transpose(g: Sketch, x: Value) -> Value:
    return g.op("Transpose", x, perm=g.maybe(g.permutation(range(x.rank))))


def _gather(g: Sketch, x: Value) -> Value:
    axis = g.maybe(*range(x.rank))
    size = x.shape[axis or 0]
    indices = [g.integer(-size if g.opset >= 11 else 0, size - 1) for _ in range(2)]
    chosen = np.array(g.pick((indices, indices[0], [indices])), g.pick((np.int64, np.int32)))
    return g.op("Gather", x, chosen, axis=axis and g.axis(axis, x.rank))


def _reduce(g: Sketch, x: Value) -> Value:
    if x.dtype != np.float32:
        return _transpose(g, x)
    op = g.pick(("ReduceSum", "ReduceMax", "ReduceMean"))
    axes = [g.axis(axis, x.rank) for axis in g.subset(range(x.rank))]
    arguments: dict[str, Any] = {"axes": axes or None, "keepdims": g.maybe(0, 1)}
    if g.has(op, "noop_with_empty_axes"):
        arguments["noop_with_empty_axes"] = g.maybe(1, 0)
    return g.op(op, x, **arguments)


def _activation(g: Sketch, x: Value) -> Value:
    op = g.pick(("LeakyRelu", "Elu", "HardSigmoid"))
    beta = g.maybe(0.25) if op == "HardSigmoid" else None
    return g.op(op, x, alpha=g.maybe(0.5, 1.5), beta=beta)


def _softmax(g: Sketch, x: Value) -> Value:
    axis = g.axis(g.integer(0, x.rank - 1), x.rank)
    return g.op(g.pick(("Softmax", "LogSoftmax")), x, axis=g.maybe(axis) if x.rank > 1 else axis)
