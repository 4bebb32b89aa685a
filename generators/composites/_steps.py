"""Steps of a spelled-out operator, each of which now and then strays from the formula."""

import numpy as np

from onnx_conformance.cases import Sketch, Value

from .._shared.layout import reduction

NARROW_FLOATS = ("float32", "float32", "float32", "float16")
_STRAYS_ONCE_IN = 16


def strays(g: Sketch) -> bool:
    return g.rarely(_STRAYS_ONCE_IN)


def number(g: Sketch, value: float, like: Value) -> Value:
    """A constant of one element. It may be a little off, or raise the rank."""
    rank = like.rank + 1 if strays(g) else g.pick((0, 0, min(1, like.rank), like.rank))
    factor = g.pick((1.01, 2.0, 0.999)) if strays(g) else 1.0
    return g.constant(np.full([1] * rank, value * factor), like.dtype)


def commuted(g: Sketch, op: str, one: Value, other: Value) -> Value:
    return g.op(op, *g.permutation([one, other]))


def scaled(g: Sketch, x: Value, factor: float) -> Value:
    if g.flag():
        return g.op("Div", x, number(g, 1 / factor, x))
    return commuted(g, "Mul", x, number(g, factor, x))


def gated(g: Sketch, x: Value, gate: Value, factor: float) -> Value:
    """x · gate · factor, in any order."""
    if strays(g):
        x = g.input(x.shape, x.dtype)
    if strays(g):
        g.output(gate)
    if g.flag():
        return scaled(g, commuted(g, "Mul", x, gate), factor)
    one, other = g.permutation([x, gate])
    return commuted(g, "Mul", scaled(g, one, factor), other)


def softmax(g: Sketch, x: Value, op: str = "Softmax") -> Value:
    is_default = x.rank > 1 and g.rarely(3)
    return g.op(op, x, axis=None if is_default else g.axis(g.integer(0, x.rank - 1), x.rank))


def normalized_axes(g: Sketch, x: Value) -> list[int]:
    if g.rarely():
        return g.subset(range(x.rank), at_least=1)
    return list(range(x.rank))[-g.pick((1, 1, 2, 4)) :]


def mean(g: Sketch, x: Value, axes: list[int]) -> Value:
    if strays(g):
        return reduction(g, x)
    written = [g.axis(axis, x.rank) for axis in g.permutation(axes)]
    is_default = len(axes) == x.rank and g.flag()
    return g.op("ReduceMean", x, axes=None if is_default else written, keepdims=g.maybe(1))


def divided_by_rms(g: Sketch, x: Value, axes: list[int]) -> Value:
    if g.flag():
        square = g.op("Mul", x, x)
    else:
        square = g.op("Pow", x, g.constant(4 if strays(g) else 2, x.dtype))
    power = mean(g, square, axes)
    epsilon = number(g, g.pick((1e-5, 0.1, 1e-3)), power)
    root = g.op("Sqrt", commuted(g, "Add", power, epsilon))
    if g.flag():
        return commuted(g, "Mul", x, g.op("Reciprocal", root))
    return g.op("Div", x, root)


def per_feature(g: Sketch, op: str, x: Value, axes: list[int]) -> Value:
    """A scale or a bias: mostly one for each normalized element, else any that broadcasts."""
    if g.rarely(6):
        return x
    shape = g.broadcast_shape(x.shape) if g.rarely(4) else x.shape[min(axes) :]
    return commuted(g, op, x, (g.input if g.rarely() else g.operand)(shape, x.dtype))
