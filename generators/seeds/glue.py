"""The small steps that exporters leave between layers: computed shapes, casts and reciprocals."""

import math

import numpy as np

from onnx_conformance.cases import Value

from ._parts.blocks import SeedFamily, block
from ._parts.blueprint import Blueprint, typed
from ._parts.positions import size_of

_ENCODER = "ai.onnx.ml.LabelEncoder"


def _size(g: Blueprint, x: Value, axis: int) -> Value:
    if g.strays("sizes_sliced"):
        return g.op("Slice", g.op("Shape", x), starts=[axis], ends=[axis + 1])
    return g.op("Unsqueeze", size_of(g, x, axis), axes=[0])


@block(17, 11, since=11)
def computed_target(g: Blueprint) -> None:
    """A Reshape whose target is put together from the sizes of a tensor."""
    shape = (g.symbol("batch", 2), g.symbol("sequence", 3), 4)
    x = g.input(shape)
    measured = g.input((*shape[1::-1], 4), x.dtype) if g.strays("of_another_tensor") else x
    measured = g.cast(measured, "int32") if g.strays("measured_after_a_cast") else measured
    axes = g.choice("from_axes", [0, 1], [1, 0], [0], rare=[[1]])
    sizes = [_size(g, measured, axis) for axis in axes]
    tail = g.choice("then", [-1], [2, -1], rare=[[-1, 1]])
    target = g.op("Concat", *sizes, *(g.constant([it]) for it in tail), axis=0)
    if g.strays("target_is_reshaped"):
        target = g.op("Reshape", g.op("Reshape", target, shape=[1, -1]), shape=[-1])
    known = [measured.shape[axis] for axis in axes] + tail
    whole = [24 // -math.prod(known) if size == -1 else size for size in known]
    y = g.op("Reshape", x, target, shapes=[whole], allowzero=g.choice("allowzero", None, 1))
    if g.strays("reshaped_again"):
        g.op("Reshape", y, shape=g.pick(([0, -1], [-1], [-1, 0])))


@block(17, since=11)
def fed_target(g: Blueprint) -> None:
    """A target that depends on data, and that a Reshape of its own flattens."""
    x = g.input((2, 6))
    rows = g.choice("target_of", (1, 2), (2, 1), (2,))
    targets = (g.constant(np.reshape(it, rows)) for it in ([3, 4], g.choice("or", [4, 3], [3, 4])))
    target = g.op("Reshape", g.op("Where", g.input((), bool), *targets), shape=[2])
    g.op("Reshape", x, target, shapes=[(3, 4)])
    g.has_static_shapes = g.answers["or"] == [3, 4]


@block(17, 11, since=11)
def reshaped_as(g: Blueprint) -> None:
    """Every size of one tensor, gathered one by one, as the shape of another."""
    shape = (g.symbol("batch", 2), g.symbol("sequence", 3))
    sizes = g.op("Shape", g.input(shape))
    axes = g.choice("from_axes", [0, 1], [1, 0])
    parts = [g.op("Unsqueeze", g.op("Gather", sizes, indices=it), axes=[0]) for it in axes]
    target = g.op("Concat", *parts, axis=0)
    op = g.choice("by", "Expand", "ConstantOfShape")
    operands = [g.input((1, 1)), target] if op == "Expand" else [target]
    g.op(op, *operands, shapes=[[int(shape[axis]) for axis in axes]])


@block(18, since=14)
def measured_heads(g: Blueprint) -> None:
    """Sizes that are read back from a tensor that was split into heads."""
    x = g.input((g.symbol("batch", 2), g.symbol("sequence", 3), 8))
    sizes = [g.op("Shape", x, start=axis, end=axis + 1) for axis in (0, 1)]
    width = g.constant([g.choice("width", 4, -1)])
    target = g.op("Concat", *sizes, g.constant([2]), width, axis=0)
    allowzero = int(g.answers["width"] > 0) if g.flag() else 1
    split = g.op("Reshape", x, target, allowzero=allowzero, shapes=[(2, 3, 2, 4)])
    heads = g.op("Transpose", split, perm=[0, 2, 1, 3])
    g.output(heads)
    start, end = g.choice("read", [2, 3], [-1, 4], [0, 2], rare=[[3, 1]])
    g.op("Slice", g.op("Shape", heads), starts=[start], ends=[end])


@block(17, since=9)
def times_reciprocal(g: Blueprint) -> None:
    """(1 / x) · y, which is y / x only in floats."""
    x = g.input(g.choice("of", (3, 3), ()), g.choice("in", "float32", "float16", "int64"))
    # An integer division by zero is no valid model.
    x = (
        x
        if x.dtype.kind == "f"
        else g.op("Add", g.op("Abs", g.op("Mod", x, g.constant(3))), g.constant(1))
    )
    inverse = g.op("Div", g.number("one", 1, x), x)
    kind = g.choice("times", "input", "itself", "one", "needless_cast")
    other = {"itself": inverse}.get(kind) or (
        g.constant(1, x.dtype) if kind == "one" else g.input(x.shape, x.dtype)
    )
    g.commuted("Mul", inverse, g.cast(other, x.dtype) if kind == "needless_cast" else other)


@block(17, since=9)
def idle_steps(g: Blueprint) -> None:
    """Steps that each do nothing. A pass that removes one must leave the next one its input."""
    x = g.input((3, 3))
    one = g.constant(1, x.dtype)
    steps = {
        "cast": lambda it: g.cast(it, it.dtype),
        "identity": lambda it: g.op("Identity", it),
        "times_one": lambda it: g.commuted("Mul", it, one),
        "times_a_quotient": lambda it: g.commuted("Mul", it, g.op("Div", one, one)),
        "dropout": lambda it: g.op("Dropout", it),
        "expand": lambda it: g.op("Expand", it, shape=[1]),
    }
    x = g.op("Tanh", x) if g.strays("after_a_layer") else x
    x = steps[g.choice("first", *steps)](x)
    x = steps[g.choice("second", *reversed(steps))](x)
    if g.strays("before_a_layer"):
        g.op("Tanh", x)


@block(17, since=9)
def mixed_precision(g: Blueprint) -> None:
    """float16 between Casts, which a CPU runtime widens again, and then tidies up."""
    x = g.input((3, 3), g.choice("in", "float32", "float16", "float64"))
    y = g.op("MatMul", g.cast(x, "float16"), g.weights((3, 3), "float16"))
    y = g.cast(y, g.choice("through", "float32", "int32", "bool", "float64"))
    y = g.op(g.choice("by", "Add", "Max"), g.cast(y, "float16"), g.weights((3,), "float16"))
    g.cast(y, x.dtype)


@block(19, since=19)
def relabelled(g: Blueprint) -> None:
    """Two LabelEncoders in a row, as scikit-learn's pipelines have them."""
    x = g.op("Mod", g.input((6,), "int64"), g.constant(5))
    middle = g.choice("through", "int64", "string", "float")
    dtype, kind = {"string": ("object", str), "float": ("float32", float)}.get(
        middle, ("int64", int)
    )
    keys = g.choice("keys", [1, 2, 3], [1, 2, 2])
    default = g.choice("default", 9, 7, None)
    first = {
        "keys_int64s": keys,
        f"values_{middle}s": [kind(it) for it in (7, 8, 6)],
        f"default_{middle}": None if default is None else kind(default),
    }
    y = g.contrib(_ENCODER, x, like=typed(dtype, 6), **first)
    second = {
        f"keys_{middle}s": [kind(it) for it in (7, 8, -1)],
        "values_int64s": [10, 20, 30],
        "default_int64": g.choice("last_default", 40, None),
    }
    g.contrib(_ENCODER, y, like=x, **second)


_FAMILY = SeedFamily(
    computed_target.form("symbolic", "*", symbolic=True),
    fed_target.form("flattened", "target_of", "or"),
    reshaped_as.form("symbolic", "from_axes", "by", "opset", symbolic=True),
    measured_heads.form("symbolic", "width", "read", symbolic=True),
    times_reciprocal,
    idle_steps,
    idle_steps.form("then_quotient", "first", "*_a_layer", second="times_a_quotient"),
    mixed_precision,
    relabelled,
)
CASES, draw = _FAMILY.cases, _FAMILY.draw
