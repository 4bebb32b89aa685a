"""QuantizeLinear and DequantizeLinear around each layer, on one side of it, and in a row."""

from dataclasses import replace
from typing import Any

from onnx_conformance.cases import Value

from ._parts.blocks import SeedFamily, block
from ._parts.blueprint import Blueprint, Shape, typed
from ._parts.grids import activation_grid, fed_levels
from ._parts.layers import LAYERS, activation, layer

_IMAGE = (1, 4, 4, 4)
_GRIDS = ("as", "zero_point", "scale_times", "input", "operand", "output")
# Layers with an integer kernel of their own, and those that run on the integers as they are.
_REQUANTIZING = ("Add", "Mul", "Where", "Concat", "AveragePool", "Softmax", "Sigmoid", "LeakyRelu")
_ORDER_KEEPING = ("Relu", "Clip", "MaxPool", "ReduceMax", "Reshape", "Transpose", "Split")
_BEYOND_KERNELS: dict[str, dict[str, Any]] = {
    "in_float16": {"in": "float16"},
    "as_int4": {"as": "int4"},
    "scales_of_one_element": dict.fromkeys(("input", "operand", "output"), "one_element"),
}
_MOVING = ("Reshape", "Transpose", "MaxPool", "Unsqueeze", "Slice", "Gather")


def _floats(g: Blueprint) -> str:
    return g.choice("in", "float32", "float16")


def _dequantized(g: Blueprint, role: str, shape: Shape) -> Value:
    x = typed(_floats(g), *shape)
    grid = activation_grid(g, role, x)
    if g.strays("integer_interface"):
        return grid.dequantize(g, fed_levels(g, grid.dtype, shape))
    return grid.round(g, g.input(shape, x.dtype))


def _requantize(g: Blueprint, results: list[Value], step: float = 0.05) -> None:
    for y in results:
        if y.dtype.kind == "f":
            grid = activation_grid(g, "output", y, step)
            (grid.quantize if g.strays("integer_interface") else grid.round)(g, y)


def _image(g: Blueprint) -> Shape:
    return g.batched(g.choice("image", _IMAGE, rare=[(2, 4, 4, 6), (1, 8, 6, 4)]))


@block(19, 13, 21, since=10)
def qdq(g: Blueprint) -> None:
    x = _dequantized(g, "input", _image(g))
    results = layer(g, x, lambda shape: _dequantized(g, "operand", shape))
    _requantize(g, results, g.choice("output_step", 0.05, rare=[1 / 256]))


@block(13, 21, since=10)
def dequantize_then(g: Blueprint) -> None:
    """A pass may carry the grid forward, past a layer that only moves values."""
    x = _dequantized(g, "input", _image(g))
    layer(g, x, lambda shape: g.weights(shape, x.dtype))
    if g.strays("read_twice"):
        activation(g, x, "Tanh")


@block(13, 21, since=10)
def quantize_after(g: Blueprint) -> None:
    """A pass may carry the grid backward, or let its range stand in for a Relu or a Clip."""
    x = g.input(_image(g), _floats(g))
    _requantize(g, layer(g, x, lambda shape: g.weights(shape, x.dtype)))


@block(19, 13, 21, since=10)
def pairs(g: Blueprint) -> None:
    """Rounding twice is not rounding once, unless both grids are the same."""
    x = g.input(g.choice("of", (3, 3), ()), _floats(g))
    for role in ("first", "second", "third")[: g.choice("count", 2, 3, 1)]:
        grid = activation_grid(g, role, x)
        rounded = grid.quantize(g, x)
        if role == "first" and g.strays("read_on_another_scale"):
            grid = replace(grid, scale=g.constant(0.08, x.dtype))
        x = grid.dequantize(g, rounded)
        if role == "first" and g.strays("forked"):
            activation_grid(g, "fork", x, 0.02).round(g, x)
    if g.strays("between_layers"):
        activation(g, x, "Tanh")


@block(19, 13, 21, since=10)
def transposed(g: Blueprint) -> None:
    """A Transpose that is pushed through a grid must take its axis along."""
    x = g.input(_image(g), _floats(g))
    x = g.op("Transpose", x, perm=[0, 3, 1, 2])
    x = activation_grid(g, "input", x).round(g, x)
    y = layer(g, x, lambda shape: _dequantized(g, "operand", shape))[0]
    if y.dtype == x.dtype:
        y = activation_grid(g, "output", y).round(g, y)
    g.op("Transpose", y, perm=[0, 2, 3, 1] if y.rank == x.rank else None)


_FAMILY = SeedFamily(
    *(
        qdq.form(op.lower(), "with*", *_GRIDS * (op in _REQUANTIZING + _ORDER_KEEPING), layer=op)
        for op in LAYERS
    ),
    qdq.form("averagepool_padded", "with_count*", layer="AveragePool", with_window="padded"),
    qdq.form("averagepool_ceil", "with_count*", layer="AveragePool", with_window="ceil_mode"),
    qdq.form("softmax_fine", "as", "with*", layer="Softmax", output_step=1 / 256, output="shared"),
    qdq.form("softmax_opset_12", "with*", layer="Softmax", opset=12),
    qdq.form("add_integers", "as", "zero_point", "in", layer="Add", integer_interface=True),
    *(
        qdq.form(f"{op.lower()}_negative_scale", "with_axis", layer=op, scale_times=-1)
        for op in ("ReduceMin", "TopK", "GlobalMaxPool", "ArgMax", "Max")
    ),
    *(
        qdq.form(f"{op.lower()}_{name}", layer=op, **answers)
        for op in _REQUANTIZING
        for name, answers in _BEYOND_KERNELS.items()
    ),
    dequantize_then.form("reshape", "*", layer="Reshape"),
    *(
        dequantize_then.form(
            f"{op.lower()}_of_int8",
            *("opset", "input"),
            **{"as": "int8"},
            layer=op,
            zero_point="absent",
            integer_interface=True,
        )
        for op in _MOVING
    ),
    *(quantize_after.form(op.lower(), *_GRIDS, layer=op) for op in ("Reshape", "MaxPool")),
    *(
        quantize_after.form(op.lower(), *_GRIDS, "with*", "in", layer=op, zero_point="lowest")
        for op in ("Relu", "Clip")
    ),
    quantize_after.form("relu_unshifted", "as", layer="Relu", zero_point="absent"),
    quantize_after.form("relu_centred", "as", layer="Relu"),
    quantize_after.form("clip_centred", "as", "with*", "scale_times", layer="Clip"),
    *(
        quantize_after.form(f"{op.lower()}_as_{dtype}", layer=op, **{"as": dtype})
        for op in ("Relu", "Clip")
        for dtype in ("int4", "float8_e4m3fn")
    ),
    pairs,
    transposed.form("relu", "*", layer="Relu"),
    *(transposed.form(op.lower(), "input", layer=op) for op in ("Add", "MaxPool", "Softmax")),
)
CASES, draw = _FAMILY.cases, _FAMILY.draw
