"""A binary operator between two tensors that may both be known only at run time."""

from typing import Any

from onnx_conformance.cases import ModelSource, Sketch, Value, model

from .._shared.draws import arithmetic


def of_inputs(
    op: str, a: str = "float[3,3,3]", b: str = "float[3,3,3]", **settings: Any
) -> ModelSource:
    return model(f"({a} a, {b} b) => (y) {{ y = {op}(a, b) }}", **settings)


def with_constant(call: str, c: Any, x: str = "float[3,3,3,3]", **settings: Any) -> ModelSource:
    return model(f"({x} x) => (y) {{ y = {call} }}", c=c, **settings)


def binary(g: Sketch, op: str, x: Value) -> Value:
    """With another input on either side, or now and then with a constant."""
    # An integer divisor that is fed at run time may be 0.
    if g.rarely(3) or (op == "Div" and x.dtype.kind != "f"):
        return arithmetic(g, x, [op])
    other = g.input(g.broadcast_shape(x.shape) if g.flag() else x.shape, x.dtype)
    return g.op(op, *g.permutation([x, other]))
