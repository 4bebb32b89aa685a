"""Single layers on an image, for the families to quantize or to put into another layout.

Their choices start with `with_`, so that a form can vary them alone.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from onnx_conformance.cases import Value
from onnx_conformance.protos.schemas import attribute_types

from .blueprint import END, Blueprint, Shape

Operand = Callable[[Shape], Value]
"""Makes a further operand in the way that the first was made."""

ACTIVATIONS = (
    *("Relu", "Clip", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid", "HardSwish", "Elu", "Selu"),
    *("Softplus", "Softsign", "ThresholdedRelu", "Gelu"),
)


def activation(g: Blueprint, x: Value, op: str) -> Value:
    if op == "Clip":
        return _clip(g, x)
    if op == "Gelu":
        return g.op(op, x, approximate=g.choice("with_approximate", None, "tanh"))
    factors = sorted(attribute_types(op, g.opset))
    return g.op(op, x, **{it: g.choice(f"with_{it}", None, -0.4, rare=(1.5, 0)) for it in factors})


def layer(g: Blueprint, x: Value, operand: Operand) -> list[Value]:
    """The results of the layer that the form names."""
    op = g.choice("layer", "Relu", rare=LAYERS)
    y = _JOINS[op](g, x, operand) if op in _JOINS else _OF_ONE_OPERAND[op](g, x)
    return g.results[g.results.index(y) :]


def _clip(g: Blueprint, x: Value) -> Value:
    bounds: list[list[float | None]] = [[0, 6], [None, 1], [-99, 99], [2, 1]]
    rare: list[list[float | None]] = [[None, None], [0, None], [-1, 1], [0.5, 0.5], [-6.4, 6.35]]
    low, high = g.choice("with_bounds", *bounds, rare=rare)
    if g.strays("with_fed_bound"):
        g.needs(11)
        return g.op("Clip", x, min=low, max=g.input((), x.dtype))
    return g.op("Clip", x, min=low, max=high)


def _axis(g: Blueprint, default: int | None = 1) -> int | None:
    return g.choice("with_axis", default, -2, rare=(0, 2, 3, -1, -3, -4))


def _arithmetic(op: str, g: Blueprint, x: Value, operand: Operand) -> Value:
    shapes = {
        "same": x.shape,
        "channels": (x.shape[1], 1, 1),
        "scalar": (),
        "row": x.shape[-1:],
        "higher_rank": (2, 1, 1, 1, 1),
        "pixels": (1, 1, *x.shape[2:]),
    }
    kinds = list(shapes)
    kind = g.choice("with_operand", *kinds[:3], rare=[*kinds[3:], "itself"])
    other = x if kind == "itself" else operand(shapes[kind])
    return g.op(op, *g.permutation([x, other]))


def _where(g: Blueprint, x: Value, operand: Operand) -> Value:
    condition = g.input(g.choice("with_condition", x.shape, (), rare=[x.shape[-1:]]), bool)
    rare = (1.0, -np.inf) if x.dtype.kind == "f" else ()
    number = g.choice("with_number", None, 0.0, -1000.0, 0.37, rare=rare)
    other = operand(x.shape) if number is None else g.constant(number, x.dtype)
    return g.op("Where", condition, *g.permutation([x, other]))


def _concat(g: Blueprint, x: Value, operand: Operand) -> Value:
    others = [operand(x.shape) for _ in range(g.choice("with_inputs", 2, 1, rare=[3]) - 1)]
    return g.op("Concat", x, *others, *[x] * g.flag(), axis=_axis(g))


def _pool(op: str, g: Blueprint, x: Value) -> Value:
    windows: dict[str, dict[str, Any]] = {
        "plain": {},
        "padded": {"pads": [1, 0, 0, 1]},
        "unit_dilations": {"dilations": [1, 1]},
        "dilated": {"dilations": [2, 1]},
        "ceil_mode": {"strides": [3, 3], "ceil_mode": 1},
        "same_lower": {"auto_pad": "SAME_LOWER"},
    }
    attributes = windows[g.choice("with_window", *windows)]
    if op == "AveragePool":
        attributes["count_include_pad"] = g.choice("with_count_include_pad", None, 1)
    has_indices = op == "MaxPool" and g.strays("with_indices")
    if op == "MaxPool":
        attributes["storage_order"] = g.choice("with_storage_order", None, rare=(0, 1))
    kernel = g.pick(([2, 2], [3, 2], [2, 3]))
    return g.op_many(op, x, outputs=1 + has_indices, kernel_shape=kernel, **attributes)[0]


def _reduce(op: str, g: Blueprint, x: Value) -> Value:
    axes = g.choice("with_axes", [2, 3], None, rare=([1], [-1], [0, -2], [3, 1]))
    keeps_all = 1 if axes is None and g.flag() else None
    keepdims = g.choice("with_keepdims", None, 0)
    return g.op(op, x, axes=axes, keepdims=keepdims, noop_with_empty_axes=keeps_all)


def _resize(g: Blueprint, x: Value) -> Value:
    g.needs(13)
    mode = g.choice("with_mode", "nearest", "linear", "cubic")
    rare = ("half_pixel", "align_corners", "pytorch_half_pixel")
    coordinates = g.choice("with", "asymmetric", "tf_crop_and_resize", rare=rare)
    is_cropped = coordinates == "tf_crop_and_resize"
    scales: list[float] = g.choice("with_scales", [2, 2], [1.5, 0.5], rare=([3, 1], [1, 1]))
    axes = g.choice("with_axes", None, [3, 2])
    kept = [] if axes else [1, 1]
    sizes = [
        int(size * it) for size, it in zip(x.shape[::-1], [*kept, *scales][::-1], strict=False)
    ]
    is_sized = g.flag() and not axes
    return g.op(
        "Resize",
        x,
        roi=[0.0] * len(kept) + [-0.5, 0.0] + kept + [1.0, 1.5] if is_cropped else None,
        scales=None if is_sized else np.array([*kept, *scales], np.float32),
        sizes=sizes[::-1] if is_sized else None,
        axes=axes,
        mode=mode,
        coordinate_transformation_mode=coordinates,
        extrapolation_value=1.5 if is_cropped else None,
        nearest_mode=g.choice("with_nearest_mode", "floor", rare=(None, "ceil")),
    )


def _pad(g: Blueprint, x: Value) -> Value:
    mode = g.choice("with_mode", None, "reflect", rare=("edge",))
    axes = g.choice("with_axes", None, [-1, 2])
    pads = [1, 0, 2, 1] if axes else g.pick(([0, 0, 1, 0, 0, 0, 2, 1], [0, 1, 0, -1, 0, 0, 1, 0]))
    value = g.choice("with_value", None, 1.5)
    return g.op("Pad", x, pads=pads, mode=mode, constant_value=value, axes=axes)


def _slice(g: Blueprint, x: Value) -> Value:
    if g.strays("with_default_axes"):
        return g.op("Slice", x, starts=[0, 1], ends=[END, 3])
    starts, ends, steps = g.pick((([1], [3], None), ([-1], [-END], [-1]), ([0], [END], [2])))
    return g.op("Slice", x, starts=starts, ends=ends, axes=[_axis(g)], steps=steps)


def _split(g: Blueprint, x: Value) -> Value:
    axis = _axis(g) or 0
    sizes = [1, x.shape[axis] - 1]
    return g.op_many("Split", x, outputs=2, axis=axis, split=sizes)[0]


def _gather(g: Blueprint, x: Value) -> Value:
    indices = g.choice("with_indices", [2, -1], 1, rare=([[0, 1], [1, 0]],))
    return g.op("Gather", x, indices=indices, axis=_axis(g))


def _top(g: Blueprint, x: Value) -> Value:
    """Quantized values tie often, and so their indices are left unread."""
    largest = g.choice("with_largest", None, 0)
    values, indices = g.op_many("TopK", x, outputs=2, K=[2], axis=_axis(g), largest=largest)
    g.discard(indices)
    return values


def _normalize(op: str, g: Blueprint, x: Value) -> Value:
    features = x.shape[-1:] if op == "LayerNormalization" else x.shape[1:2]
    operands = [g.weights(features, x.dtype), g.weights(features, x.dtype)]
    if op == "BatchNormalization":
        operands += [g.weights(features, x.dtype), g.weights(features, x.dtype, positive=True)]
    return g.op(op, x, *operands, epsilon=g.pick((None, 0.1)))


def _along_an_axis(op: str, g: Blueprint, x: Value) -> Value:
    return g.op(op, x, axis=_axis(g, None))


_JOINS: dict[str, Callable[[Blueprint, Value, Operand], Value]] = {
    **{op: partial(_arithmetic, op) for op in ("Add", "Sub", "Mul", "Max", "Sum")},
    "Where": _where,
    "Concat": _concat,
    "PRelu": lambda g, x, operand: g.op("PRelu", x, operand((x.shape[1], 1, 1))),
}
_OF_ONE_OPERAND: dict[str, Callable[[Blueprint, Value], Value]] = {
    **{op: partial(activation, op=op) for op in (*ACTIVATIONS, "Abs", "Neg", "Erf", "Identity")},
    **{op: partial(activation, op=op) for op in ("GlobalAveragePool", "GlobalMaxPool")},
    **{op: partial(_pool, op) for op in ("AveragePool", "MaxPool")},
    **{op: partial(_reduce, op) for op in ("ReduceMax", "ReduceMin", "ReduceMean", "ReduceSum")},
    **{op: partial(_along_an_axis, op) for op in ("Softmax", "LogSoftmax", "Flatten", "ArgMax")},
    **{
        op: partial(_normalize, op)
        for op in ("BatchNormalization", "InstanceNormalization", "LayerNormalization")
    },
    "Resize": _resize,
    "Pad": _pad,
    "Slice": _slice,
    "Split": _split,
    "Gather": _gather,
    "TopK": _top,
    "Reshape": lambda g, x: g.op("Reshape", x, shape=g.pick(([0, -1, 2], [0, 0, 0, 0], [-1]))),
    "Transpose": lambda g, x: g.op("Transpose", x, perm=g.choice("with_perm", [0, 2, 3, 1], None)),
    "Unsqueeze": lambda g, x: g.op("Unsqueeze", x, axes=[_axis(g)]),
    "Squeeze": lambda g, x: g.op("Squeeze", x, axes=g.pick((None, [0]))),
    "Expand": lambda g, x: g.op("Expand", x, shape=g.pick(([2, 1, 1, 1], [2, 1, 1, 1, 1], [1]))),
    "Tile": lambda g, x: g.op("Tile", x, repeats=[1, 2, 1, 3]),
    "GatherElements": lambda g, x: g.op(
        "GatherElements", x, indices=[[[[1, 0], [0, -1]]]], axis=_axis(g)
    ),
    "DepthToSpace": lambda g, x: g.op("DepthToSpace", x, blocksize=2, mode=g.pick((None, "CRD"))),
    "SpaceToDepth": lambda g, x: g.op("SpaceToDepth", x, blocksize=2),
}
LAYERS = (*_JOINS, *_OF_ONE_OPERAND)
