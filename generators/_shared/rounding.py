"""Models whose inputs lie where float algebra is not harmless, whatever bytes are fed."""

from typing import Any

import numpy as np

from onnx_conformance.cases import ModelSource, model

# In float32, 41 · k · (1 / 41) falls short of k for many k.
DIVISOR = 41.0


def on_multiples(body: str, shape: str = "1,2,32", **constants: Any) -> ModelSource:
    """Each element of x is a multiple of d."""
    return _from_bytes("Mul(f, d)", body, shape, d=DIVISOR, **constants)


def far_from_zero(body: str, shape: str = "1,2,32", **constants: Any) -> ModelSource:
    """x lies just above `origin`, where float32 still holds each integer."""
    return _from_bytes("Add(f, origin)", body, shape, origin=16e6, **constants)


def at_one(body: str, shape: str = "1,2,32", **constants: Any) -> ModelSource:
    """x is 1, or now and then 0, and so 1 − x + epsilon is mostly epsilon."""
    return _from_bytes("Min(f, one)", body, shape, one=1.0, epsilon=1e-9, **constants)


def with_a_faint_channel(product: str, trailing_axes: tuple[int, ...] = ()) -> ModelSource:
    """In float16, the second channel's weight times its scale is 0. Its result is not."""
    scale = np.array([1, 1e-4], np.float16)
    text = f"""(uint8{[4, 2, *trailing_axes]} bytes) => (y) {{
        f = Cast<to=10>(bytes)  large = Mul(f, gain)  x = Abs(large)
        h = {product}(x, w)  t = Mul(h, s)  size = Abs(t)  y = Div(size, unit)
    }}"""
    return model(
        text,
        gain=np.float16(200),
        w=np.diag(scale).reshape(2, 2, *trailing_axes),
        s=scale.reshape(2, *trailing_axes),
        unit=np.array([200, 1e-5], np.float16).reshape(2, *trailing_axes),
    )


def _from_bytes(spread: str, body: str, shape: str, **constants: Any) -> ModelSource:
    # The Abs keeps a rewrite from reaching back into the nodes that make x.
    head = f"f = Cast<to=1>(bytes)  spread = {spread}  x = Abs(spread)"
    return model(f"(uint8[{shape}] bytes) => (y) {{ {head}  {body} }}", **constants)
