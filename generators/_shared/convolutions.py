"""Convolutions and pools over one to three spatial axes, with every attribute drawn.

Never drawn, since onnxruntime refuses them or departs from the specification: SAME padding with a
dilation or with a stride beyond the kernel, and the uses of ceil_mode that `_may_round_up` names.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from onnx_conformance.cases import Sketch, Value

CONV_FLOATS = ("float32", "float32", "float32", "float16")
"""onnxruntime has no float64 Conv, ConvTranspose or AveragePool."""
_SAME = ("SAME_UPPER", "SAME_LOWER")


@dataclass(frozen=True)
class Window:
    """Where a kernel goes."""

    kernel: list[int]
    strides: list[int]
    dilations: list[int]
    pads: list[int]
    auto_pad: str | None

    def attributes(self, g: Sketch) -> dict[str, Any]:
        """Defaults are mostly left out, and now and then written down."""

        def written(values: list[int], default: int) -> list[int] | None:
            return values if set(values) != {default} or g.rarely(4) else None

        return {
            "auto_pad": self.auto_pad,
            "strides": written(self.strides, 1),
            "dilations": written(self.dilations, 1),
            "pads": written(self.pads, 0) if self.auto_pad in (None, "NOTSET") else None,
        }


def image(g: Sketch, dtypes: Sequence[str] = CONV_FLOATS, sizes: tuple[int, int] = (1, 4)) -> Value:
    """A source with a batch, channels, and one to three spatial axes."""
    return g.source(ranks=[4, 4, 3, 5], dtypes=dtypes, sizes=sizes)


def window(
    g: Sketch, sizes: Sequence[int], kernel: Sequence[int] | None = None, may_dilate: bool = True
) -> Window:
    """A window that fits these sizes, with pads below the kernel, as onnxruntime's pools need."""
    kernel = list(kernel or [g.size(1, min(size, 3)) for size in sizes])
    auto_pad = g.pick(("VALID", *_SAME, "NOTSET")) if g.rarely(3) else None
    strides, dilations, pads = [1] * len(sizes), [1] * len(sizes), [0] * 2 * len(sizes)
    if g.rarely(3):
        strides = [g.integer(1, min(taps, 3) if auto_pad in _SAME else 3) for taps in kernel]
    if may_dilate and auto_pad not in _SAME and g.rarely(3):
        widest = [(size - 1) // max(taps - 1, 1) for size, taps in zip(sizes, kernel, strict=True)]
        dilations = [g.integer(1, max(1, min(limit, 3))) for limit in widest]
    if auto_pad in (None, "NOTSET") and g.flag():
        pads = [g.integer(0, taps - 1) for taps in kernel * 2]
    return Window(kernel, strides, dilations, pads, auto_pad)


def groups(g: Sketch, channels: int) -> int:
    return g.pick([1, *(count for count in range(1, channels + 1) if channels % count == 0)])


def conv(
    g: Sketch,
    x: Value,
    kernel: Sequence[int] | None = None,
    group: int | None = None,
    filters: int | None = None,
    **attributes: Any,
) -> Value:
    """What is not given is drawn. `attributes` override drawn ones; None leaves one out."""
    group = group or groups(g, x.shape[1])
    filters = filters or group * g.size(1, 3)
    drawn = window(g, x.shape[2:], kernel)
    settings = drawn.attributes(g)
    if settings["pads"] and g.rarely(4):
        # Unlike a pool, a Conv may have windows that see nothing but padding.
        settings["pads"] = [g.integer(0, 2) for _ in drawn.pads]
    weight = g.weights((filters, x.shape[1] // group, *drawn.kernel), x.dtype)
    settings |= _filter_attributes(g, drawn, group) | attributes
    return g.op("Conv", x, weight, _bias(g, filters, x), **settings)


def conv_transpose(g: Sketch, x: Value) -> Value:
    sizes, group, filters = x.shape[2:], groups(g, x.shape[1]), g.size(1, 3)
    drawn = window(g, sizes)
    settings = drawn.attributes(g) | _filter_attributes(g, drawn, group)
    if drawn.auto_pad not in _SAME and g.rarely(3):
        settings["output_padding"] = [g.integer(0, stride - 1) for stride in drawn.strides]
    elif drawn.auto_pad is None and g.rarely(3):
        # Opsets disagree on which side loses an odd pixel, so both lose as many.
        axes = zip(sizes, drawn.kernel, drawn.strides, drawn.dilations, strict=True)
        full = [(size - 1) * stride + (taps - 1) * gap + 1 for size, taps, stride, gap in axes]
        cropped = [whole - 2 * (whole - size > 1) for whole, size in zip(full, sizes, strict=True)]
        settings |= {"output_shape": cropped, "pads": None}
    weight = g.weights((x.shape[1], filters, *drawn.kernel), x.dtype)
    return g.op("ConvTranspose", x, weight, _bias(g, group * filters, x), **settings)


def max_pool(g: Sketch, x: Value, kernel: Sequence[int] | None = None, **attributes: Any) -> Value:
    """Now and then with Indices, which become an output or stay unread."""
    settings = _pool_attributes(g, "MaxPool", x, kernel) | {"storage_order": g.maybe(0, 1)}
    arguments: dict[str, Any] = settings | attributes
    y, *indices = g.op_many("MaxPool", x, outputs=1 + g.rarely(4), **arguments)
    if indices and g.flag():
        g.discard(indices[0])
    return y


def average_pool(
    g: Sketch, x: Value, kernel: Sequence[int] | None = None, **attributes: Any
) -> Value:
    settings = _pool_attributes(g, "AveragePool", x, kernel)
    # onnxruntime and onnx disagree on whether what ceil_mode adds counts as padding.
    settings["count_include_pad"] = g.maybe(0) if settings["ceil_mode"] else g.maybe(1, 0)
    return g.op("AveragePool", x, **settings | attributes)


def _bias(g: Sketch, filters: int, x: Value) -> Value | None:
    return None if g.rarely(3) else g.operand((filters,), x.dtype)


def _filter_attributes(g: Sketch, drawn: Window, group: int) -> dict[str, Any]:
    return {"kernel_shape": g.maybe(drawn.kernel), "group": group if group > 1 else g.maybe(1)}


def _pool_attributes(g: Sketch, op: str, x: Value, kernel: Sequence[int] | None) -> dict[str, Any]:
    has_dilations = g.has(op, "dilations")
    drawn = window(g, x.shape[2:], kernel, may_dilate=has_dilations)
    settings = drawn.attributes(g) | {"kernel_shape": drawn.kernel, "ceil_mode": None}
    if not has_dilations:
        settings["dilations"] = None
    if g.has(op, "ceil_mode"):
        settings["ceil_mode"] = g.maybe(1, 0) if _may_round_up(drawn, x.shape[2:]) else g.maybe(0)
    return settings


def _may_round_up(drawn: Window, sizes: Sequence[int]) -> bool:
    """Not beside auto_pad, nor where the last window would start beyond the input."""
    for axis, size in enumerate(sizes):
        before, after = drawn.pads[axis :: len(sizes)]
        extent = (drawn.kernel[axis] - 1) * drawn.dilations[axis] + 1
        room = before + size + after - extent
        if room + -room % drawn.strides[axis] >= before + size:
            return False
    return drawn.auto_pad in (None, "NOTSET")
